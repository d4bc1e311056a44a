"use strict";
// Set before the cards are parsed, so that the browser never lays out thousands of them.
document.documentElement.classList.add("scripted");

// As in `show`: a whole value if some record has it, and else any part of one in any letter case.
// Failing that, all the words, in any order.
function searchFor(text, cards) {
  const whole = `\n${text}\n`;
  if (cards.some((card) => card.recorded.includes(whole))) return (card) => card.values.includes(whole);
  const lowerCase = text.toLowerCase();
  const hasPart = (card) => card.lowerCase.includes(lowerCase);
  if (cards.some(hasPart)) return hasPart;
  const words = lowerCase.split(/[\s\p{C}]+/u);
  return (card) => words.every((word) => card.lowerCase.includes(word));
}

// Says which value the search found, where the card does not show it.
function explainMatch(card, text) {
  card.element.querySelector(".found")?.remove();
  const lowerCase = text.toLowerCase();
  if (!text || card.element.textContent.toLowerCase().includes(lowerCase)) return;
  const value = card.values.split("\n").find((value) => value.toLowerCase().includes(lowerCase));
  if (!value) return;
  const start = Math.max(value.toLowerCase().indexOf(lowerCase) - 100, 0);
  const end = start + text.length + 200;
  const code = document.createElement("code");
  code.textContent = (start > 0 ? "…" : "") + value.slice(start, end) + (end < value.length ? "…" : "");
  const line = document.createElement("p");
  line.className = "found";
  line.append("Found by ", code);
  card.element.querySelector("p").after(line);
}

document.addEventListener("DOMContentLoaded", () => {
  const STEP = 100;
  const byId = (id) => document.getElementById(id);
  const controls = { search: byId("search"), tool: byId("tool"), kind: byId("kind") };
  const cards = [...document.querySelectorAll("article")].map((element) => {
    const recorded = `\n${element.dataset.recorded}\n`;
    const values = `${recorded}${element.dataset.added}\n`;
    const { tool, kinds } = element.dataset;
    return { element, tool, kinds: kinds.split(" "), recorded, values, lowerCase: values.toLowerCase() };
  });
  const counts = new Map([...controls.tool.options].map((option) => [option.value, JSON.parse(option.dataset.counts)]));
  const names = new Map([...document.querySelectorAll("option")].map((option) => [option, option.text]));
  const countOf = (tool, kind) => counts.get(tool)?.[kind] ?? 0;

  let limit = STEP;
  // The id of the one card that a link asks for.
  let linked = "";
  // One search is one step back, however many keys it took.
  let isTyping = false;

  function update() {
    const [text, tool, kind] = [controls.search.value.trim(), controls.tool.value, controls.kind.value];
    const chosen = cards.filter((card) => (!tool || card.tool === tool) && (!kind || card.kinds.includes(kind)));
    const found = text ? chosen.filter(searchFor(text, chosen)) : chosen;
    const matching = linked ? cards.filter((card) => card.element.id === linked) : found;
    const [isMatching, shown] = [new Set(matching), new Set(matching.slice(0, limit))];
    for (const card of cards) {
      card.element.classList.toggle("matching", isMatching.has(card));
      card.element.classList.toggle("shown", shown.has(card));
    }
    for (const card of shown) explainMatch(card, text);

    for (const option of controls.tool.options) option.text = `${names.get(option)} (${countOf(option.value, kind)})`;
    for (const option of controls.kind.options) option.text = `${names.get(option)} (${countOf(tool, option.value)})`;
    const absent = linked ? 0 : countOf(tool, kind) - chosen.length;
    const caveat = absent > 0 ? `; ${absent} more are not on this page${text ? " and were not searched" : ""}` : "";
    const kindName = kind && names.get(controls.kind.selectedOptions[0]);
    const narrowing = [linked && "one item", text && `“${text}”`, tool, kindName].filter(Boolean).join(", ");
    const isLost = linked && matching.length === 0;
    byId("matches").textContent = isLost ? "What this link names is not on this page." : `${shown.size} of ${matching.length} shown${caveat}`;
    byId("printed").textContent = `${matching.length} listed${narrowing && `, narrowed to ${narrowing}`}${caveat}`;
    byId("reset").hidden = !narrowing;
    byId("more").hidden = matching.length <= limit;
  }

  function readAddress() {
    const address = location.hash.slice(1);
    const wanted = new URLSearchParams(address);
    for (const [name, control] of Object.entries(controls)) {
      control.value = wanted.get(name) ?? "";
      if (control.selectedIndex === -1) control.value = "";
    }
    linked = address.startsWith("item-") ? address : "";
    limit = STEP;
    isTyping = false;
    update();
    if (linked) byId(linked)?.scrollIntoView({ block: "nearest" });
  }

  function choose(event) {
    linked = "";
    limit = STEP;
    update();
    const chosen = Object.entries(controls).map(([name, control]) => [name, control.value]);
    const address = `#${new URLSearchParams(chosen.filter(([, value]) => value))}`;
    const wasTyping = isTyping;
    isTyping = event.target === controls.search;
    if (wasTyping && isTyping) history.replaceState(null, "", address);
    else history.pushState(null, "", address);
  }

  controls.search.addEventListener("input", choose);
  controls.tool.addEventListener("change", choose);
  controls.kind.addEventListener("change", choose);
  byId("more").addEventListener("click", () => {
    limit += STEP;
    update();
  });
  window.addEventListener("hashchange", readAddress);
  readAddress();
});
