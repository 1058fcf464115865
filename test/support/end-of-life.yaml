# Keeps the simulated and the real clusters of the tests supported, whatever today's date is.
upstream:
  1.34: 2099-01-01
eks:
  1.34: 2099-01-01
gke:
  1.34: 2099-01-01
