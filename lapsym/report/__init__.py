"""Results as files: documents, PDFs and plots."""
