"""`monitor demo --desk`: an invented community, its reviewers' past month, and a feed that goes on."""
