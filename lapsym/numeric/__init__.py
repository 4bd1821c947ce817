"""The second witness: graphs on points, and on a continuum by quadrature. Nothing here sees a limit."""
