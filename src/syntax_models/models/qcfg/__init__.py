"""The Neural QCFG (Kim, 2021)."""
