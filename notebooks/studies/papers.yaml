# The real collections. MQ2008 stands in for TREC web, and NFCorpus and Cranfield for WSJ and AP.
# A list runs a notebook once for each set of parameters. Notebooks start in this order, the longest first.
10_label_efficiency:
  collections: [nfcorpus, cranfield, cisi, cacm]
  sealed: [npl, med]
12_cosinemart:
  collections: [ohsumed, ohsumed3, mq2008]
07_transrank: &transfer
  target: ohsumed
  sources: [nfcorpus, cranfield]
08_target_fraction: *transfer
09_source_queries: *transfer
03_rankcosine:
  - data: ohsumed
  - data: mq2008
04_query_level_upgrades:
  - data: ohsumed
  - data: mq2008
05_letor_baselines:
  collections: [ohsumed, ohsumed3, mq2008]
06_ranking_directions:
  target: ohsumed
  sources: [nfcorpus, cranfield]
  queries: [11, 41]
01_pair_vs_query_level:
  data: ohsumed
02_loss_properties:
