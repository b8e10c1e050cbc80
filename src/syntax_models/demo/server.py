"""Choosing a model's page, and serving it with no contact beyond this machine."""

from collections.abc import Callable
from typing import Any

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from syntax_models.demo.answers import STYLE
from syntax_models.demo.paraphrase import paraphrase_page
from syntax_models.demo.transduction import transduction_page
from syntax_models.errors import InputError
from syntax_models.models.common.hub.cards import About
from syntax_models.models.common.sentences.modeling import SentenceModel
from syntax_models.pipelines.paraphrase import ParaphrasePipeline
from syntax_models.pipelines.transduction import TransductionPipeline

HOST = "127.0.0.1"
# The browser then refuses any outside font, script or request, whatever Gradio's page asks for.
POLICY = b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"


def build_page(model: Any, tokenizer: Any, about: About | None = None) -> gr.Blocks:
    with gr.Blocks(title="syntax-models", analytics_enabled=False) as page:
        if isinstance(model, SentenceModel):
            paraphrase_page(ParaphrasePipeline(model, tokenizer, device=model.device), about)
        else:
            transduction_page(TransductionPipeline(model, tokenizer, device=model.device), about)
    return page


def serve(page: gr.Blocks, port: int | None) -> str:
    """Start serving in the background, and return the page's address."""
    system_fonts: dict[str, Any] = {"font": ["system-ui", "sans-serif"], "font_mono": ["monospace"]}
    middleware = [
        Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"]),
        Middleware(_with_policy),
    ]
    try:
        # Each is spelt out, since Gradio would otherwise take it from the environment.
        _, address, _ = page.launch(
            server_name=HOST,
            server_port=port,
            share=False,
            ssr_mode=False,
            mcp_server=False,
            enable_monitoring=False,
            run_history=False,
            prevent_thread_lock=True,
            quiet=True,
            footer_links=[],
            theme=gr.themes.Base(**system_fonts),
            css=STYLE,
            app_kwargs={"middleware": middleware},
        )
    except OSError:
        where = "the usual ports" if port is None else f"port {port}"
        raise InputError(f"cannot listen on {where}; choose another with --port") from None
    return address


def _with_policy(app: Any) -> Callable[..., Any]:
    async def respond(scope: Any, receive: Any, send: Any) -> None:
        async def send_with_policy(message: dict[str, Any]) -> None:
            if message["type"] == "http.response.start":
                headers = [*message.get("headers", []), (b"content-security-policy", POLICY)]
                message = message | {"headers": headers}
            await send(message)

        await app(scope, receive, send_with_policy)

    return respond
