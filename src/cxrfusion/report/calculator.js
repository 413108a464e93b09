"use strict";
function valueOf(term, field) {
  if (term.kind === "level") return Number(field.value === term.level);
  if (term.kind === "blank") return Number(field.value === "");
  const held = Math.min(Math.max(field.value === "" ? term.fill : field.valueAsNumber, term.low), term.high);
  return term.kind === "log" ? Math.log(held) : held;
}

for (const form of document.forms) {
  const fields = [...form.querySelectorAll("input, select")];
  form.oninput = form.onchange = () => {
    const probabilities = JSON.parse(form.dataset.equations).flatMap(({ intercepts, terms, shown }) => {
      const logOdds = (leaf) => terms.reduce((sum, term) => sum + term.coefficients[leaf] * valueOf(term, fields[term.field]), intercepts[leaf]);
      const odds = intercepts.map((_, leaf) => Math.exp(logOdds(leaf)));
      return shown.map(([, leaf]) => odds[leaf] / odds.reduce((sum, each) => sum + each));
    });
    const isNumeric = fields.every((field) => field.validity.valid);
    form.querySelectorAll("output").forEach((output, at) => {
      output.value = isNumeric ? `${(100 * probabilities[at]).toFixed(2)}%` : "a value is no number";
    });
  };
  form.onsubmit = () => false;
  form.oninput();
}
