// The marginal log-linear model of a square table, unrestricted or under homogeneity.
//
// The coordinates are log Poisson means, whose posterior is nearly independent, and a Jacobian
// carries the prior over to them. Under homogeneity, the cells just above the diagonal are linear
// in the others, so neither model inverts beta. Both leave out the same constants.
data {
  int<lower=2> s;
  matrix[s, s] counts;
  matrix[s - 1, s] helmert;
  real<lower=0> variance;
  int<lower=0, upper=1> homogeneous;
  array[homogeneous * (s - 1)] int solved;  // positions in the table, column by column
  array[homogeneous * (s * s - s + 1)] int others;
  matrix[homogeneous * (s - 1), homogeneous * (s * s - s + 1)] balance;
}
transformed data {
  vector[s * s] n = to_vector(counts);
  matrix[s, s - 1] helmert_t = helmert';
  vector[s] ones = rep_vector(1, s);
  real margin_variance = variance * s / (s - 1);
  real association_variance = margin_variance * s / (s - 1);
}
parameters {
  vector[s * s - homogeneous * (s - 1)] u;
}
model {
  vector[s * s] eta;
  if (homogeneous) {
    eta[others] = u;
    eta[solved] = log(balance * exp(u));
  } else {
    eta = u;
  }
  matrix[s, s] mu = to_matrix(exp(eta), s, s);
  vector[s] by_row = mu * ones;
  vector[s] by_column = (ones' * mu)';
  vector[s] log_row = log(by_row);
  vector[s] log_column = log(by_column);
  real total = sum(by_row);
  matrix[s, s - 1] scaled = diag_pre_multiply(inv_sqrt(by_row), mu[:, 1:(s - 1)]);
  matrix[s - 1, s - 1] schur = add_diag(-crossprod(scaled), by_column[1:(s - 1)]);

  target += dot_product(n, eta) - total;
  target += -0.5 * (dot_self(helmert * log_row) + dot_self(helmert * log_column)) / margin_variance;
  target += -0.5 * dot_self(to_vector(helmert * to_matrix(eta, s, s) * helmert_t))
            / association_variance;
  target += log_determinant_spd(schur) - sum(log_column) + log(total);
  if (homogeneous) {
    // Condition on equal margins: its Jacobian, over the prior density of the contrast at zero.
    target += sum(log_row) - log(total) - sum(eta[solved]);
    target += 0.5 * (log(s) + (s - 1) * log(4 * pi() * margin_variance));
  }
}
generated quantities {
  matrix[s, s * (1 - homogeneous)] theta;
  if (!homogeneous) {
    theta = to_matrix(softmax(u), s, s);
  }
}
