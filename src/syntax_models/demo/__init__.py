"""Pages for trying a model in a browser. Only this package imports Gradio, which is an extra."""
