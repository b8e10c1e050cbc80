"""The paper's QCFG written out for one tree, with its third-order rule tensor."""

import itertools

import torch

from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, PAD, UNK
from tests.charts.oracle import dense_inside


def mlp(network, values):
    values = network.first(values)
    weights, biases = network.weights, network.biases
    for u, v, c, d in zip(weights[::2], weights[1::2], biases[::2], biases[1::2], strict=True):
        values = values + torch.relu(torch.relu(values @ u + c) @ v + d)
    return values


def node_vectors(encoder, source, tree):
    leaves = encoder.words(torch.tensor(source.words))
    if encoder.marks is not None:
        leaves = leaves + encoder.marks(torch.tensor(source.marks))
    leaves = leaves * (10 if encoder.shortcut else 1)
    if encoder.bilstm is not None:
        leaves = encoder.projection(encoder.bilstm(leaves)[0]) + encoder.shortcut * leaves
    states = {(at, at + 1): (leaf, torch.zeros_like(leaf)) for at, leaf in enumerate(leaves)}
    for start, split, end in tree:
        (left, left_cell), (right, right_cell) = states[start, split], states[split, end]
        *gates, update = encoder.cell(torch.cat([left, right])).chunk(5)
        keep_left, keep_right, write, output = map(torch.sigmoid, gates)
        cell = keep_left * left_cell + keep_right * right_cell + write * update.tanh()
        states[start, end] = output * cell.tanh(), cell
    return {span: hidden for span, (hidden, _) in states.items()}


def log_likelihood(model, source, tree, target):
    config, rules = model.config, model.rules
    vectors, whole = node_vectors(model.encoder, source, tree), (0, len(source.words))
    children = {(start, end): ((start, split), (split, end)) for start, split, end in tree}
    anywhere, counts = (
        config.rule_constraint == "children",
        (config.nonterminals, config.preterminals),
    )

    def copies(symbol):
        return config.copy and symbol[2] == counts[symbol[1]] - 1

    def exists(span, kind, state):
        if copies((span, kind, state)):
            return (span in children) != kind
        return anywhere or (span in children) != kind or (span == whole and not kind)

    def path(top, span):
        """The steps down from one node to another, or None if it is not under it."""
        if top == span:
            return ""
        for step, child in enumerate(children.get(top, ())):
            if (rest := path(child, span)) is not None:
                return f"{step}{rest}"
        return None

    def may_use(parent, child):
        if anywhere:
            placed = child[0] in children.get(parent[0], [parent[0]])
        else:
            placed = path(parent[0], child[0]) is not None
        return placed and not parent[1] and not copies(parent)

    symbols = [
        (s, k, a) for s in vectors for k in (0, 1) for a in range(counts[k]) if exists(s, k, a)
    ]
    embedded = torch.stack(
        [mlp(rules.node_networks[k], vectors[s]) + rules.states[k][a] for s, k, a in symbols]
    )
    parents, size = mlp(rules.as_parent, embedded), len(symbols)
    parents = parents / (config.hidden_size**0.5 if config.scaled_scores else 1)
    scores = [parents @ mlp(network, embedded).T for network in rules.as_child]
    usable = torch.tensor([[may_use(a, b) for b in symbols] for a in symbols])
    for a, b in usable.nonzero().tolist() if config.path_scores else ():
        span, kind, state = symbols[b]
        row = rules.paths[kind][int("1" + path(symbols[a][0], span)[:4], 2)]
        for role, vector in enumerate(row.view(counts[kind], len(scores), -1)[state]):
            scores[role][a, b] += parents[a] @ vector
    allowed = usable[:, :, None] & usable[:, None, :]
    if anywhere:
        apart = torch.tensor([[b[0] != c[0] for c in symbols] for b in symbols])
        allowed &= apart | torch.tensor([a[0] not in children for a in symbols])[:, None, None]
    binary = (scores[0][:, :, None] + scores[1][:, None, :]).exp() * allowed
    unary = torch.zeros(size, size, dtype=binary.dtype)
    total = binary.sum((1, 2))
    total = total + (total == 0)

    starts = torch.tensor([s == whole or (bool(k) and not anywhere) for s, k, _ in symbols])
    root = rules.start(embedded)[:, 0].masked_fill(~starts, -torch.inf).softmax(0)
    logits = rules.words(mlp(rules.as_emitter, embedded))
    emissions = logits.index_fill(1, torch.tensor([PAD, BOS, EOS]), -torch.inf).softmax(1)
    emits = torch.tensor([bool(symbol[1]) and not copies(symbol) for symbol in symbols])
    words = emissions[:, [word if word < logits.shape[1] else UNK for word in target]].T * emits
    phrases = [
        (index, start, end)
        for index, symbol in enumerate(symbols)
        for start, end in itertools.combinations(range(len(target) + 1), 2)
        if copies(symbol) and target[start:end] == source.copies[slice(*symbol[0])]
    ]
    chart = dense_inside(binary / total[:, None, None], unary, words, phrases)
    return (root @ chart).log()
