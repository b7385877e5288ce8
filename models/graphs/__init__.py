"""The models as PyMC graphs, for users who extend them."""
