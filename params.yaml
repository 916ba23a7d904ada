# What `dvc repro` runs, and where. A study's own settings are in registry/<study>/study.yaml.
scale: standard
device: cpu
jobs: null # runs at a time; null keeps every core busy

# A study names one of these as its `pool`. docs/data.md lists the fields.
pools:
  sotu: {corpus: sotu, drop_duplicates: true, vocab_size: 2048}
  sotu-smoke: {corpus: sotu, drop_duplicates: true, vocab_size: 512, keep_every: 12, validation: 0.15}
  openwebtext: # about two billion tokens
    corpus: "hf:Skylion007/openwebtext"
    tokenizer: openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e
    max_documents: 1800000
    validation: 0.001
  sotu-4096: {corpus: sotu, drop_duplicates: true, vocab_size: 4096}
  classics: {corpus: classics, document: section, vocab_size: 4096}
  classics-8000: {corpus: classics, document: section, vocab_size: 8000}
