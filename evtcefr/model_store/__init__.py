"""Where models are kept: model folders, the ready models, and the Hugging Face Hub."""
