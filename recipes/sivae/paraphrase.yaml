description: A paraphraser, SIVAE-i with a bag of the source's words, on Tatoeba or your own trees.
data:
  name: tatoeba
tokenizer:
  min_count: 2
  lowercase: true
model:
  type: sivae
  prior: independent
  syntax: template
  bag: true
  storage: float16
  embedding_size: 128
  hidden_size: 256
  reader_size: 128
  shortlist_size: 600
  dropout: 0.1
  # The bag carries the words, so the latents and their encoders are small.
  encoder_size: 16
  latent_size: 8
  tree_embedding_size: 16
  tree_hidden_size: 32
  tree_latent_size: 8
  kl_weight: 1
  kl_warmup: 0
  # For English with Penn Treebank tags. The base form's tag comes first.
  verb_tags: VB VBP VBZ VBD VBG VBN
  pronoun_tags: PRP PRP$
  kept_tags: NNP NNPS CD
  negations: not n't no never nobody nothing none neither nor
  irregular_verbs: >-
    beat/beaten become/became begin/began/begun bend/bent bite/bit/bitten blow/blew/blown
    break/broke/broken bring/brought build/built burn/burnt buy/bought catch/caught
    choose/chose/chosen come/came deal/dealt dig/dug draw/drew/drawn dream/dreamt drink/drank/drunk
    drive/drove/driven eat/ate/eaten fall/fell/fallen feed/fed feel/felt fight/fought find/found
    fly/flew/flown forbid/forbade/forbidden forget/forgot/forgotten forgive/forgave/forgiven
    freeze/froze/frozen get/got/gotten give/gave/given go/went/gone grow/grew/grown hang/hung
    hear/heard hide/hid/hidden hold/held keep/kept know/knew/known lay/laid lead/led leave/left
    lend/lent light/lit lose/lost make/made mean/meant meet/met pay/paid ride/rode/ridden
    ring/rang/rung rise/rose/risen run/ran say/said see/saw/seen seek/sought sell/sold send/sent
    shake/shook/shaken shine/shone shoot/shot show/shown sing/sang/sung sink/sank/sunk sit/sat
    sleep/slept speak/spoke/spoken spend/spent stand/stood steal/stole/stolen stick/stuck
    strike/struck swear/swore/sworn sweep/swept swim/swam/swum take/took/taken teach/taught
    tear/tore/torn tell/told think/thought throw/threw/thrown understand/understood wake/woke/woken
    wear/wore/worn win/won write/wrote/written
generation:
  num_beams: 16
  meaning_weight: 2
  order_weight: 2.5
  fit_weight: 4
  fluency_weight: 0.25  # More rewards dropping rare words.
  good_score: -1.4
batch_size: 64
group_by_length: true
learning_rate: 0.004
betas: [0.9, 0.98]
warmup_steps: 50
max_grad_norm: 10
schedule: decay_second_half
epochs: 20
max_examples: 550000
# Validation sees a bag with no noise, so it cannot tell which checkpoint supplies words best.
keep: last
