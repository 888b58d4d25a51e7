"""The plots. They only draw what the player shows them."""
