// Missing at random, under a flat Dirichlet prior. Half of the variables index the rows and half
// the columns, so that two small products give the probability of every report.
// The coordinates are log Poisson means, which suit a diagonal metric better than a simplex does.
data {
  int<lower=2> s;
  int<lower=s> r;
  matrix[r, s] sums;
  matrix[r, r] counts;
}
transformed data {
  matrix[s, r] sums_t = sums';
  vector[r * r] n = to_vector(counts);
}
parameters {
  vector[s * s] u;
}
model {
  matrix[s, s] mu = to_matrix(exp(u), s, s);
  target += sum(u);
  target += dot_product(n, log(to_vector(sums * mu * sums_t))) - sum(mu);
}
generated quantities {
  matrix[s, s] theta = to_matrix(softmax(u), s, s);
}
