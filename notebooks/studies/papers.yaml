# The real collections. MQ2008 stands in for TREC web, and NFCorpus and Cranfield for WSJ and AP.
# A list runs a notebook once for each set of parameters. Notebooks start in this order, the longest first.
10_label_efficiency:
  collections: [nfcorpus, cranfield, cisi, cacm]
  sealed: [npl, med]
12_cosinemart:
  collections: [ohsumed, ohsumed3, mq2008]
07_transrank: &transfer
  target: ohsumed
  others: [nfcorpus, cranfield, cisi, cacm]
  sources: [nfcorpus, cranfield]
09_source_queries: *transfer
08_target_fraction: *transfer
04_query_level_upgrades: &every_collection
  data: ohsumed
  others: [ohsumed3, mq2008, nfcorpus, cranfield, cisi, cacm]
03_rankcosine: *every_collection
05_letor_baselines:
  collections: [ohsumed, ohsumed3, mq2008]
06_ranking_directions:
  target: ohsumed
  sources: [nfcorpus, cranfield]
  queries: [11, 41]
# The text collections' lists are cut at one length, so they say nothing about unequal lists.
01_pair_vs_query_level:
  data: ohsumed
  others: [mq2008]
02_loss_properties:
