"""Ask one question about several projects at once, with a read-only agent in each.

python survey.py "How are the tests run?" ~/src/one ~/src/two
"""

import argparse

import trio

import zot


async def survey(question: str, folder: str, base_url: str) -> None:
    async with (
        zot.open(cwd=folder, tools=["read", "grep", "find"], save=False, max_steps=20, base_url=base_url) as agent,
        agent.prompt(question) as events,
    ):
        async for event in events:
            match event:
                case zot.events.ToolStarted(call):
                    print(f"{folder}: [{call.name}]")
                case zot.events.AssistantMessage(message) if message.text:
                    print(f"{folder}: {message.text}")
                case zot.events.Done(reason=reason, usage=usage):
                    print(f"{folder}: {event.error or reason}, ${usage.cost:.4f}")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question")
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--base-url", default="")
    arguments = parser.parse_args()
    async with trio.open_nursery() as nursery:
        for folder in arguments.folders:
            nursery.start_soon(survey, arguments.question, folder, arguments.base_url)


if __name__ == "__main__":
    trio.run(main)
