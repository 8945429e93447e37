"""What the arms' posteriors say about each other, by quadrature."""
