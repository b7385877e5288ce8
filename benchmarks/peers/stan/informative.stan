// Paulino and Pereira's model of a square table, with one prior count for each report and cell.
// Report probabilities and their splits are independent, which NUTS finds easier than one simplex.
data {
  int<lower=2> s;
  matrix[s + 1, s + 1] counts;  // the last row and column are "missing"
}
transformed data {
  vector[s + 1] covered = append_row(rep_vector(1, s), s);
  vector[(s + 1) * (s + 1)] shapes = to_vector(counts + covered * covered');
}
parameters {
  simplex[(s + 1) * (s + 1)] report;
  array[s] simplex[s] within_row;
  array[s] simplex[s] within_column;
  simplex[s * s] within_table;
}
model {
  report ~ dirichlet(shapes);
}
generated quantities {
  matrix[s, s] theta;
  {
    matrix[s + 1, s + 1] mass = to_matrix(report, s + 1, s + 1);
    theta = mass[1:s, 1:s] + mass[s + 1, s + 1] * to_matrix(within_table, s, s);
    for (i in 1:s) {
      theta[i] += mass[i, s + 1] * within_row[i]';
      theta[:, i] += mass[s + 1, i] * within_column[i];
    }
  }
}
