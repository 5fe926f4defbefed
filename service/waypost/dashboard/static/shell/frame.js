// What surrounds every page: the sections, the count of waiting reviews, and who is signed in.

import { get, remove } from "../api/http.js";
import { onConnectionChange, onReviewChange } from "../api/review-feed.js";
import { mayReadAudit, session } from "../api/session.js";
import { historyPage } from "../history/page.js";
import { inboxPage } from "../inbox/page.js";
import { fill, h } from "../lib/dom.js";
import { coalesced, turns, whileVisible } from "../lib/pacing.js";
import { currentRoute, link } from "../lib/route.js";
import { humanize, number } from "../lib/words.js";
import { button } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { playgroundPage } from "../playground/page.js";
import { threadsPage } from "../threads/page.js";

const COUNT_REST_MS = 1000;
const COUNT_POLL_MS = 20_000;
const forever = new AbortController().signal;

export const brand = () => h("span.brand", h("img", { src: "ui/icon.svg", alt: "", width: 24, height: 24 }), "Waypost");

export function frame() {
  // A page is made from a signal that ends with it, and gives `{element, show(route)}`.
  const pages = new Map([
    ["inbox", inboxPage],
    ["threads", threadsPage],
    ["playground", playgroundPage],
  ]);
  if (mayReadAudit()) pages.set("history", historyPage);
  const count = h("span.count", { hidden: true });
  const links = new Map(
    [...pages.keys()].map((name) => [
      name,
      h("a", { href: link([name]) }, icon(name), humanize(name), name === "inbox" && count),
    ]),
  );
  const offline = h("span.badge", { "data-tone": "bad", role: "status", hidden: true }, "Reconnecting…");
  const main = h("main");
  const nextPage = turns(forever);
  let current = null;
  let waiting = 0;

  function retitle() {
    document.title = `${waiting ? `(${number(waiting)}) ` : ""}${humanize(current.name)} · Waypost`;
  }

  function navigate() {
    const route = currentRoute();
    const name = pages.has(route.parts[0]) ? route.parts[0] : "inbox";
    if (current?.name !== name) {
      current = { name, ...pages.get(name)(nextPage()) };
      fill(main, current.element);
      for (const [each, anchor] of links) anchor.ariaCurrent = each === name ? "page" : null;
      retitle();
    }
    current.show(name === route.parts[0] ? route : { parts: [], query: {} });
  }

  const recount = coalesced(async () => {
    waiting = (await get("reviews/count", { status: "pending" }).catch(() => ({ total: waiting }))).total;
    count.textContent = number(waiting);
    count.hidden = !waiting;
    retitle();
  }, COUNT_REST_MS);

  onReviewChange(forever, recount);
  whileVisible(COUNT_POLL_MS, forever, recount);
  onConnectionChange((connected) => {
    offline.hidden = connected;
  });
  addEventListener("hashchange", navigate);
  navigate();
  recount();
  return [
    h(
      "header.top",
      brand(),
      h("nav", { "aria-label": "Sections" }, [...links.values()]),
      h("div.account", offline, account()),
    ),
    main,
  ];
}

function account() {
  if (!session.credentials_required)
    return h("span.muted", { title: "No API key exists, so this machine’s users are admins." }, "Local admin");
  const signOut = async () => {
    await remove("session");
    sessionStorage.clear();
    location.reload();
  };
  return [
    h("span.clipped", session.identity),
    h("span.badge", humanize(session.role)),
    button("Sign out", signOut, "quiet"),
  ];
}
