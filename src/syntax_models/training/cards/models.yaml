# What a card says of each `model.type`: the fields of `CardText`.
undescribed:
  title: Model
  summary: ""
  hub_task: text-generation
  usage: |
    import syntax_models
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSeq2SeqLM.from_pretrained(MODEL)
    print(tokenizer(TEXT))
  limits: []

qcfg: &qcfg
  title: Neural QCFG
  summary: A neural quasi-synchronous context-free grammar (Kim, 2021, *Sequence-to-Sequence Learning
    with Latent Neural Grammars*). It parses the source, then derives a target tree in which every
    node translates a node of the source tree. `model.align(TEXT)` shows both trees and their links.
  hub_task: translation
  usage: |
    import syntax_models
    from transformers import pipeline

    model = pipeline("transduction", model=MODEL)
    for result in model(TEXT):
        print(result["generated_text"])
  example: [source, output]
  limits:
    - &spaces It writes only the target words of its training data, and any that it can copy.
    - Its `confidence` holds for text like its validation data. It answers anything else too.
    - Decoding searches among derivations and rescores them, so it can miss the best output.
    - Some pairs cannot be derived. They score `-inf`, and perplexity leaves them out.
    - Its trees are learnt to fit the pairs, and need not be a linguist's.
    - Time grows with the cube of a sentence's length.

lstm_seq2seq: &lstm
  <<: *qcfg
  title: LSTM sequence-to-sequence baseline
  summary: A BiLSTM encoder and an LSTM decoder with attention. It has no explicit syntax.
  limits: [*spaces, "Decoding is a beam search, so it can miss the best output."]

transformer_seq2seq:
  <<: *lstm
  title: Transformer baseline
  summary: A small Transformer, trained from scratch. It has no explicit syntax.

pretrained_seq2seq:
  <<: *qcfg
  title: Fine-tuned sequence-to-sequence baseline
  summary: A pretrained encoder-decoder with all of its weights fine-tuned. It has no explicit syntax.
  limits:
    - It cannot read or write a character that both its pretrained vocabulary and this data lack.
    - Its outputs need not be well formed, and may hold words that no target or source has.
    - Decoding is greedy unless `num_beams` is set, so it can miss the best output.

sivae: &sivae
  title: SIVAE
  summary: A syntax-infused variational autoencoder (Zhang et al., 2019, *Syntax-Infused Variational
    Autoencoder for Text Generation*). It has one latent for a sentence and one for its constituency
    tree, and writes the tree before the sentence.
  hub_task: text-generation
  usage: |
    import syntax_models
    from transformers import pipeline

    model = pipeline("paraphrase", model=MODEL)
    for result in model(TEXT):
        print(result["generated_text"])
  example: [source, output]  # Only a pretrained model's run has these.
  limits:
    - Without `bag` or `pretrained_model` in its recipe, it knows only the words of its training data, and writes `<unk>`
      for others.
    - A rewrite can lose or change the sentence's meaning, and need not follow its tree.
    - Reconstruction perplexity is measured with a latent that has seen the sentence. Compare
      `importance_weighted_perplexity`, not that, with a language model's. With `bag`, the decoder
      sees the sentence's words, and neither compares.

sentence_vae:
  <<: *sivae
  title: Sentence VAE baseline
  summary: An LSTM variational autoencoder (Bowman et al., 2016). It has no explicit syntax.
  limits:
    - &known It knows only the words of its training data, and writes `<unk>` for others.
    - A sentence passes through a small latent, so a rewrite can lose or change its meaning.
    - Reconstruction perplexity is measured with a latent that has seen the sentence. Compare
      `importance_weighted_perplexity`, not that, with a language model's.

lstm_language_model: &language_model
  <<: *sivae
  title: LSTM language model baseline
  summary: A one-layer LSTM language model. It has no latent and no explicit syntax.
  usage: |
    import syntax_models
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSeq2SeqLM.from_pretrained(MODEL)
    print(tokenizer.batch_decode(model.sample(3).sequences, skip_special_tokens=True))
  limits: [*known]

kneser_ney:
  <<: *language_model
  title: Kneser-Ney baseline
  summary: An n-gram model with interpolated modified Kneser-Ney smoothing. It is counted before the
    first training step, and the steps change nothing.
  limits: [*known, Its tables hold the n-grams of its training text.]
