// Ids and titles come from data, so they only ever become text nodes.

const $ = (id) => document.getElementById(id);
const titles = new Map();
const basket = new Set();
let user = "";
let token = "";

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function button(className, label, action, ...children) {
  const made = element("button", className, ...children);
  return Object.assign(made, { type: "button", ariaLabel: label, onclick: action });
}

async function call(path, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const post = body && { method: "POST", body: JSON.stringify(body) };
  if (post) headers["Content-Type"] = "application/json";
  const response = await fetch(path, { headers, ...post });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error.message), answer.error);
  return answer;
}

async function findItems(parameters) {
  const { items } = await call(`v1/items?${parameters}`);
  for (const { item, title } of items) titles.set(item, title);
  return items.map(({ item }) => item);
}

// An id can be 4 KiB long, so many may not fit in one address.
async function learnTitles(ids) {
  const left = [...new Set(ids)];
  while (left.length) {
    const some = new URLSearchParams({ n: left.length });
    while (left.length && String(some).length < 4000) some.append("id", left.pop());
    await findItems(some);
  }
}

// Wraps a lookup so that a slow answer never replaces a newer one.
function latest(ask, show, fail) {
  let turns = 0;
  return async () => {
    const turn = ++turns;
    try {
      const answer = await ask();
      if (turn === turns) show(answer);
    } catch (error) {
      if (turn === turns) fail(error);
    }
  };
}

const label = (item) => titles.get(item) ?? item;

// <bdi> keeps right-to-left text from reordering what is beside it.
function name(item) {
  const id = titles.get(item) ? [element("bdi", "id", item)] : [];
  return element("span", "name", element("bdi", "", label(item)), ...id);
}

function row({ item, score, source, because }, best) {
  const bar = element("span", "bar");
  bar.style.width = `${(100 * score) / best}%`;
  const figure = source === "popular" ? ["popular"] : [String(+score.toPrecision(3)), bar];
  const reasons = because.map(({ item, share }) => {
    const percent = element("b", "", `${Math.round(100 * share)}%`);
    return element("span", "reason", element("bdi", "", label(item)), percent);
  });
  const add = button("round", `Add ${label(item)} to the basket`, () => setInBasket(item, true), "+");
  const made = element("li", "", name(item), element("span", "score", ...figure), add);
  if (reasons.length) made.append(element("div", "reasons", "because of", ...reasons));
  return made;
}

function showList(items, message) {
  const whose = [user && ["user ", element("bdi", "", user)], basket.size && ["the basket"]];
  const parts = whose.filter(Boolean).flatMap((part, place) => [place ? " and " : " for ", ...part]);
  $("heading").replaceChildren("Recommendations", ...parts);
  $("list").replaceChildren(...items.map((entry) => row(entry, items[0].score)));
  $("message").textContent = message;
}

const recommend = latest(
  async () => {
    const list = await call("v1/recommendations", {
      user: user || null,
      history: [...basket].map((item) => ({ item })),
      n: Number($("length").value),
      fill: $("fill").checked ? "popular" : null,
      keep_seen: $("keep-seen").checked,
      explain: true,
    });
    await learnTitles(list.items.flatMap((entry) => [entry, ...entry.because]).map(({ item }) => item));
    return list;
  },
  ({ items, unknown_items: unknown }) => {
    const empty = user || basket.size ? "Nothing to recommend." : "Look up a user, or put items in the basket.";
    const skipped = unknown && `Not in the model: ${unknown.join(", ")}`;
    showList(items, skipped ?? (items.length ? "" : empty));
  },
  (error) => showList([], error.code === "unknown_user" ? "The model has no such user." : error.message),
);

const note = (text) => $("matches").replaceChildren(element("li", "note", text));

const search = latest(
  () => ($("search").value ? findItems(new URLSearchParams({ search: $("search").value, n: 8 })) : null),
  (items) => {
    if (items?.length === 0) return note("No item matches.");
    const choose = (item) => () => {
      $("search").value = "";
      $("search").focus();
      search();
      setInBasket(item, true);
    };
    const choice = (item) => element("li", "", button("", null, choose(item), name(item)));
    $("matches").replaceChildren(...(items ?? []).map(choice));
  },
  (error) => note(error.message),
);

function setInBasket(item, isIn) {
  basket[isIn ? "add" : "delete"](item);
  const remove = (item) => button("round", `Remove ${label(item)}`, () => setInBasket(item, false), "×");
  $("basket").replaceChildren(...[...basket].map((item) => element("li", "", name(item), remove(item))));
  recommend();
}

function age(seconds) {
  const units = [["day", 86400], ["hour", 3600], ["minute", 60]];
  const [unit, length] = units.find(([, length]) => seconds >= length) ?? ["second", 1];
  return new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / length), unit);
}

function warn(text) {
  Object.assign($("faults"), { textContent: text, hidden: !text });
}

// Without the right token, health says nothing of the model.
const connect = latest(
  () => call("healthz"),
  ({ model, faults = [] }) => {
    $("unlock").hidden = Boolean(model);
    document.querySelector("main").hidden = !model;
    warn(faults.map(({ file, problem }) => `The new --${file} file was refused: ${problem}.`).join(" "));
    if (!model) {
      if (token) $("token-note").textContent = "That is not the token.";
      return $("token").focus();
    }
    const [items, users] = [model.items, model.users].map((count) => count.toLocaleString("en"));
    $("model").textContent = `${items} items · ${users} users · written ${age(model.age_seconds)}`;
    $("user-form").hidden = !model.histories;
    recommend();
  },
  (error) => warn(error.message),
);

function onSubmit(form, action) {
  $(form).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

onSubmit("unlock", () => {
  token = $("token").value.trim();
  connect();
});
onSubmit("user-form", () => {
  user = $("user").value;
  recommend();
});
onSubmit("search-form", async () => {
  await search();
  $("matches").querySelector("button")?.click();
});
$("search").addEventListener("input", search);
$("options").addEventListener("change", recommend);
connect();
