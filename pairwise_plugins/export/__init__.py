"""Writing a trained model in the form that another runtime reads."""
