# The text collections with an encoder. It needs the encoders extra, and downloads the model.
10_label_efficiency:
  collections: [nfcorpus, cranfield, cisi, cacm]
  sealed: [npl, med]
  encoder: sentence-transformers/all-MiniLM-L6-v2
