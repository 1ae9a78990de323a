import os

# Set before any import or kernel reads it, so that progress bars stay out of the checked outputs.
os.environ["TQDM_DISABLE"] = "1"
