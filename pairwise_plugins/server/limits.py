"""What the server accepts. docs/server.md states these."""

MAX_BODY_BYTES = 256 * 2**10
MAX_SENTENCES = 200
MAX_TOP_K = 20
MAX_CONNECTIONS = 512
#: A text above either of these is long, and waits only behind other long ones.
SHORT_CHARACTERS, SHORT_SENTENCES = 4_000, 20
#: The requests that may wait for a thread.
WAITING_SHORT, WAITING_LONG = 64, 8
#: Scores grow with the square of a text's sentences. The floor bounds the number of texts.
CACHED_PAIRS, LEAST_PAIRS = 50_000, 400
