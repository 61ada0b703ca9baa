"""The hosts that zot knows, as rows of data over the dialects."""

import re
from collections.abc import Mapping
from typing import Literal
from urllib.parse import SplitResult, urlsplit

from attrs import field

from actors.values import frozen

Wire = Literal["anthropic", "chat", "responses", "gemini", "ollama"]
Quirk = Literal[
    "azure",  # the key goes in `api-key`, and the paths start with /openai
    "bearer",  # in the Anthropic dialect too
    "echo",  # every reply must come back with reasoning, be that signed or made up
    "fixed",  # it rejects sampling settings
    "initiator",  # headers say who began the request, and whether it has images
    "limit",  # its default output limit is too small to write a file
    "listed",  # its own list of models is better than the catalog
    "local",  # the user's own server: it may be slow, and what it has loaded changes
    "no-refs",  # `$ref` in a tool's schema must be written out
    "openrouter",  # reasoning is an object, and the list of models needs no key
    "plan",  # the rules for a ChatGPT plan
    "switch",  # reasoning is turned on and off by `thinking`
    "template",  # reasoning is turned on and off in the chat template
    "unversioned",  # no /v1 after a bare origin
    "zai",  # it must be asked to keep reasoning and to stream tool calls
]
OLLAMA_PORT = 11434
OLLAMA_WINDOW = 32_768  # tokens; room for an agent, in the memory of a laptop
AZURE_DOMAINS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")


@frozen(eq=False)
class Host:
    name: str
    title: str
    dialect: Wire
    base_url: str
    key_variables: tuple[str, ...] = ()
    default_model: str = ""
    catalog: str = ""  # the file that lists its models
    quirks: tuple[Quirk, ...] = ()
    routes: Mapping[str, Wire] = field(factory=dict)  # other dialects, by the start of a model's id
    keyless: bool = False  # it may need no key
    account: str = ""  # its entry in auth.json, if that has another name
    borrowed: str = ""  # one of `key_variables` that is another host's too

    # From the user's settings and flags:
    api_version: str = ""
    client_id: str = ""
    auth_url: str = ""
    elsewhere: bool = False  # the address is not the configured one, so nothing stored may go there

    @property
    def url(self) -> SplitResult:
        return urlsplit(self.base_url)

    @property
    def shown_url(self) -> str:
        """Without the parts that may hold a secret."""
        return re.sub(r"(?<=//)[^/]*@|\?.*", "", self.base_url)

    @property
    def is_subscription(self) -> bool:
        """Whether its models, and their windows, depend on what the user pays for each month."""
        return "plan" in self.quirks or "initiator" in self.quirks

    def is_at(self, address: str) -> bool:
        """Whether `address` has this host's scheme, name and port."""
        ours, theirs = (re.split("[/?#]", text.strip().lower())[:3] for text in (self.base_url, address))
        return ours == theirs

    def dialect_for(self, model: str) -> Wire:
        return next((wire for start, wire in self.routes.items() if model.startswith(start)), self.dialect)


_OPENAI = "https://api.openai.com/v1"
_GPT = "gpt-6.2-sol"
_MOONSHOT: tuple[Quirk, ...] = ("limit", "echo", "switch", "fixed", "no-refs")
_ZAI: tuple[Quirk, ...] = ("limit", "echo", "switch", "zai")

# fmt: off
_ROWS = (  # with no provider chosen, the first that has a credential is used
    Host("anthropic", "Anthropic", "anthropic", "https://api.anthropic.com",
         ("ANTHROPIC_API_KEY",), "claude-sonnet-5-6", "anthropic"),
    Host("openai", "OpenAI", "responses", _OPENAI, ("OPENAI_API_KEY",), _GPT, "openai"),
    Host("openai-codex", "ChatGPT plan", "responses", _OPENAI,
         (), _GPT, "openai-codex", ("plan", "fixed", "listed"), account="openai"),
    Host("google", "Google Gemini", "gemini", "https://generativelanguage.googleapis.com/v1beta",
         ("GEMINI_API_KEY", "GOOGLE_API_KEY"), "gemini-4-hydrogen", "google"),
    Host("openrouter", "OpenRouter", "chat", "https://openrouter.ai/api/v1",
         ("OPENROUTER_API_KEY",), "anthropic/claude-sonnet-5.6", "openrouter", ("openrouter", "bearer", "listed"),
         routes={"anthropic/": "anthropic", "~anthropic/": "anthropic"}),
    Host("azure", "Azure OpenAI", "responses", "",
         ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_KEY"), _GPT, "openai", ("azure",)),
    Host("github-copilot", "GitHub Copilot", "chat", "https://api.githubcopilot.com",
         ("COPILOT_GITHUB_TOKEN",), "claude-sonnet-5.5", "github-copilot",
         ("bearer", "initiator", "unversioned", "listed"), account="github_copilot",
         routes={"claude-": "anthropic", "gpt-4": "chat", **dict.fromkeys(("gpt-", "grok-", "mai-"), "responses")}),
    Host("deepseek", "DeepSeek", "chat", "https://api.deepseek.com",
         ("DEEPSEEK_API_KEY",), "deepseek-flash", "deepseek", ("limit", "echo", "switch", "unversioned")),
    Host("groq", "Groq", "chat", "https://api.groq.com/openai/v1",
         ("GROQ_API_KEY",), "openai/gpt-oss-120b", "groq", ("limit",)),
    Host("kimi", "Kimi Code", "anthropic", "https://api.kimi.com/coding/v1",
         ("KIMI_API_KEY",), "kimi-for-coding", "kimi", _MOONSHOT),
    Host("moonshot", "Moonshot", "chat", "https://api.moonshot.ai/v1",
         ("MOONSHOT_API_KEY",), "kimi-k3.1-pro", "moonshot", _MOONSHOT),
    Host("moonshot-cn", "Moonshot, China", "chat", "https://api.moonshot.cn/v1",
         ("MOONSHOT_CN_API_KEY",), "kimi-k3.1-pro", "moonshot", _MOONSHOT),
    Host("zai", "Z.ai", "chat", "https://api.z.ai/api/paas/v4", ("ZAI_API_KEY",), "glm-5.3", "zai", _ZAI),
    Host("zhipu", "ZhiPu", "chat", "https://open.bigmodel.cn/api/paas/v4",
         ("ZHIPU_API_KEY", "ZAI_API_KEY"), "glm-5.3", "zai", _ZAI, borrowed="ZAI_API_KEY"),
    Host("openai-responses", "Another host of the Responses API", "responses", _OPENAI,
         ("OPENAI_API_KEY",), _GPT, "openai", account="openai"),
    Host("ollama", "Ollama", "ollama", f"http://127.0.0.1:{OLLAMA_PORT}",
         ("OLLAMA_API_KEY",), quirks=("local",), keyless=True),
    Host("llama.cpp", "llama.cpp", "chat", "http://127.0.0.1:8080/v1",
         ("LLAMA_API_KEY",), quirks=("local", "template"), keyless=True),
    Host("vllm", "vLLM", "chat", "http://127.0.0.1:8000/v1",
         ("VLLM_API_KEY",), quirks=("local", "template"), keyless=True),
    Host("lmstudio", "LM Studio", "chat", "http://127.0.0.1:1234/v1",
         ("LMSTUDIO_API_KEY",), quirks=("local",), keyless=True),
    Host("local", "A model that zot runs", "chat", "http://127.0.0.1", quirks=("local", "template"), keyless=True),
)
# fmt: on
HOSTS = {host.name: host for host in _ROWS}
ALIASES = {
    "anthropic-messages": "anthropic",
    "chatgpt": "openai-codex",
    "copilot": "github-copilot",
    "gemini": "google",
    "github_copilot": "github-copilot",
    "kimi-code": "kimi",
    "llama-cpp": "llama.cpp",
    "llamacpp": "llama.cpp",
    "lm-studio": "lmstudio",
    "moonshot-ai": "moonshot",
    "moonshotai": "moonshot",
    "z.ai": "zai",
}


def spelt(name: str) -> str:
    """A provider's name as zot spells it."""
    return ALIASES.get(name.lower(), name.lower())


def host_at(url: SplitResult) -> Host | None:
    """The host that an address belongs to, whatever the user calls it."""
    name = url.hostname or ""
    if url.port == OLLAMA_PORT:
        return HOSTS["ollama"]
    if name.endswith(AZURE_DOMAINS):
        return HOSTS["azure"]
    if name.endswith(".githubcopilot.com"):
        return HOSTS["github-copilot"]
    return next((host for host in _ROWS if f"{host.base_url}/".startswith(f"https://{name}/")), None)
