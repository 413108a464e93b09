"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Everything is open in the file itself, so that it is whole without this script.
for (const each of all("details.folded")) each.open = false;
let closed = [];
addEventListener("beforeprint", () => (closed = all("details:not([open])")).forEach((each) => (each.open = true)));
addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)));

for (const link of all("figcaption a[download]")) link.href = link.closest("figure").querySelector("img").src;

const cues = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const frame = target.closest(".scroll");
    frame.classList.toggle("wider", frame.scrollWidth > frame.clientWidth + 1);
  }
});
for (const each of all(".scroll, .scroll > *")) cues.observe(each);

const links = all("nav a");
addEventListener("scroll", () => {
  const current = links.findLast((link) => document.querySelector(link.hash).getBoundingClientRect().top < 120) ?? links[0];
  if (current.ariaCurrent === "true") return;
  for (const link of links) link.ariaCurrent = link === current;
  current.parentElement.scrollLeft = current.offsetLeft - 40;
});

function show(part, [tp, fp, fn, tn]) {
  const share = (right, wrong) => (right + wrong > 0 ? (right / (right + wrong)).toFixed(3) : "undefined");
  const texts = [...[tp, fp, fn, tn].map((each) => each.toFixed(0)), share(tp, fn), share(tn, fp), share(tp, fp), share(tn, fn)];
  all("output", part).forEach((output, at) => (output.value = Number.isNaN(tp) ? "" : texts[at]));
}

for (const form of all("form.slider")) {
  const { which, threshold, dial, prevalence, here, there } = form.elements;
  const classes = JSON.parse(form.dataset.classes);

  function update() {
    const { steps, own, rest } = classes[which.selectedIndex];
    const sum = (counts, called) => counts.reduce((total, each, at) => total + ((steps[at] >= threshold.valueAsNumber) === called ? each : 0), 0);
    const [tp, fp, fn, tn] = [sum(own, true), sum(rest, true), sum(own, false), sum(rest, false)];
    const ill = prevalence.validity.valid ? 10 * prevalence.valueAsNumber : NaN;
    const [positive, negative] = [ill / (tp + fn), (1000 - ill) / (fp + tn)];
    const isSet = threshold.value && threshold.validity.valid ? 1 : NaN;
    show(here, [tp * isSet, fp, fn, tn]);
    show(there, [tp * positive * isSet, fp * negative, fn * positive, tn * negative]);
  }

  function set(value) {
    threshold.value = dial.value = value;
    update();
  }

  function choose() {
    const { points, prevalence: usual } = classes[which.selectedIndex];
    const buttons = points.map(([rule, value]) =>
      Object.assign(document.createElement("button"), { type: "button", textContent: rule, onclick: () => set(value) }),
    );
    form.querySelector(".presets").replaceChildren(...buttons);
    prevalence.value = usual;
    set(points.at(-1)[1]);
  }

  which.onchange = choose;
  dial.oninput = () => set(dial.value);
  threshold.oninput = () => {
    dial.value = threshold.value;
    update();
  };
  prevalence.oninput = update;
  form.onsubmit = () => false;
  choose();
}
