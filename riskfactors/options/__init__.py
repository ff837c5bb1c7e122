"""Every option, declared once for Python, the command line and study files. Nothing here imports NumPy or pandas."""
