"""Files, bundled datasets and other libraries' tables, each as a pandas DataFrame."""
