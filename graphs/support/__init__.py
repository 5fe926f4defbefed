"""Customer support: a router over subgraphs for refunds, parcels and unclear requests."""
