"""What the server accepts. docs/server.md states these."""

from pairwise_plugins.text.limits import TextLimits

MAX_BODY_BYTES = 256 * 2**10
MAX_SENTENCES = 200
TEXT_LIMITS = TextLimits(units=MAX_SENTENCES, lines=10_000, markdown_steps=100_000)
MAX_TOP_K = 20
MAX_CONNECTIONS = 512
#: The seconds that a client has to send a request or to take an answer; and the same once the server stops.
CLIENT_SECONDS, CLOSING_SECONDS = 15.0, 2.0
#: A text above either of these is long, and waits only behind other long ones.
SHORT_CHARACTERS, SHORT_SENTENCES = 4_000, 20
#: The requests that may wait for a thread.
WAITING_SHORT, WAITING_LONG = 64, 8
#: Scores grow with the square of a text's sentences. The floor bounds the number of texts.
CACHED_PAIRS, LEAST_PAIRS = 50_000, 400
