// Import this before React. `fetch` stays Node's, so that replies really stream.
import { Window } from "happy-dom";

globalThis.window = new Window();
globalThis.document = window.document;
globalThis.navigator ??= window.navigator;
