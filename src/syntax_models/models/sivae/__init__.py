"""The Syntax-Infused Variational Autoencoder; see docs/sivae.md."""
