"use strict";
// Set before the cards are parsed, so that the browser never lays out thousands of them.
document.documentElement.classList.add("scripted");

document.addEventListener("DOMContentLoaded", () => {
  const STEP = 100;
  const cards = [...document.querySelectorAll("article")];
  const texts = cards.map((card) => card.textContent.toLowerCase());
  const search = document.getElementById("search");
  const more = document.getElementById("more");
  let limit = STEP;

  function update() {
    const words = search.value.toLowerCase().split(/\s+/);
    let matches = 0;
    cards.forEach((card, index) => {
      const isMatch = words.every((word) => texts[index].includes(word));
      matches += Number(isMatch);
      card.classList.toggle("shown", isMatch && matches <= limit);
    });
    document.getElementById("matches").textContent = `${Math.min(matches, limit)} of ${matches} shown`;
    more.hidden = matches <= limit;
  }

  search.addEventListener("input", () => {
    limit = STEP;
    update();
  });
  more.addEventListener("click", () => {
    limit += STEP;
    update();
  });
  update();
});
