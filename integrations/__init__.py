"""Other people's ordering models, as plugins. Import them as `pairwise_plugins.integrations`."""
