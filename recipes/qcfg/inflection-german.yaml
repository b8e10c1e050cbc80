description: German lemmas and features to inflected forms.
base: qcfg/pairs
data:
  name: inflection-german
tokenizer:
  feature_columns: [3]
