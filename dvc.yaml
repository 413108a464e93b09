# The method, top to bottom. `dvc dag` draws it.
# `plan` writes each stage a stamp of its parameters, code and libraries, so a change reruns only what it reaches.
# Outputs marked `cache: false` go into git, so they hold aggregates only.

vars:
  - release: 0.7.0          # by which `cxrfusion init .` upgrades this project
    python: stages/python   # finds the Python that runs DVC

stages:
  plan:
    desc: Check every parameter against the cohort, and stamp each stage with all that it depends on.
    cmd: ${python} stages/plan.py
    always_changed: true
    params: [params.yaml: null]
    outs: [data/plan: {persist: true}]  # another run may be reading it, in which case this one stops

  simulate:
    desc: Write the demo cohort's DICOM films and untidy CSV from a seed.
    cmd: ${python} stages/simulate.py
    deps: [data/plan/simulate.json]
    params: [simulate]
    outs: [data/raw/demo/.simulated: {persist: true}]  # a receipt, so that DVC deletes nothing else there

  ingest:
    desc: Read the table and the films, match them into cases, and count every exclusion.
    cmd: ${python} stages/ingest.py
    deps: [data/plan/ingest.json, "cohorts/${cohort}.yaml", "data/raw/${cohort}"]
    params: [cohort, target, ingest]
    outs: [data/cases, data/table.parquet, data/films.npz, data/masks.npz, data/exclusions.csv, data/looked.parquet,
           metrics/cohort.json: {cache: false}]

  split:
    desc: Deal groups of patients into stratified folds, each with its validation patients.
    cmd: ${python} stages/split.py
    deps: [data/plan/split.json, data/cases]
    params: [seed, split]
    outs: [data/folds.json, metrics/split.json: {cache: false}]

  explore:
    desc: Describe the patients, with tests between the classes, missingness and correlations.
    cmd: ${python} stages/explore.py
    deps: [data/plan/explore.json, data/cases, data/table.parquet]
    params: [split]
    outs: [plots/explore, metrics/characteristics.csv: {cache: false}]

  impute:
    desc: On each fold's training patients, fit the imputers, outlier bounds, scaling and PCA.
    cmd: ${python} stages/impute.py
    deps: [data/plan/impute.json, data/table.parquet, data/folds.json]
    params: [seed, impute]
    outs: [data/imputed, metrics/impute.json: {cache: false}]

  images:
    desc: Crop each film to the chest, enhance it and resize it.
    cmd: ${python} stages/images.py
    deps: [data/plan/images.json, data/films.npz, data/masks.npz]
    params: [images]
    outs: [data/images, metrics/images.json: {cache: false}]

  audit:
    desc: Ask how well the label is predicted by things that should not predict it.
    cmd: ${python} stages/audit.py
    deps: [data/plan/audit.json, data/cases, data/table.parquet, data/images]
    params: [seed, audit]
    outs: [metrics/audit.json: {cache: false}]

  ctgan:
    desc: On each fold, make the synthetic rows that balance each level of the tree.
    cmd: ${python} stages/synthesise_rows.py
    deps: [data/plan/ctgan.json, data/cases, data/folds.json, data/imputed]
    params: [seed, ctgan]
    outs: [data/ctgan, metrics/ctgan.json: {cache: false}]

  cgan:
    desc: On each fold, draw a film for each synthetic row.
    cmd: ${python} stages/synthesise_films.py
    deps: [data/plan/cgan.json, data/cases, data/folds.json, data/imputed, data/images, data/ctgan]
    params: [seed, cgan]
    outs: [data/synthetic, metrics/cgan.json: {cache: false}]

  samples:
    desc: Draw an imputer's tree, the columns' importance, and samples of the processed and synthetic cases.
    cmd: ${python} stages/samples.py
    deps: [data/plan/samples.json, data/cases, data/folds.json, data/imputed, data/images, data/synthetic,
           data/films.npz, data/masks.npz, metrics/impute.json]
    params: [images]
    outs: [plots/impute, data/report/samples]

  features:
    foreach: ${approaches}
    do:
      desc: Find an approach's weights, and gather its film features and tables. No film's are computed twice.
      cmd: ${python} stages/features.py ${item}
      deps: ["data/plan/features@${item}.json", data/images, data/imputed]
      outs: ["data/inputs/${item}"]

  train:
    foreach: ${approaches}
    do:
      desc: Fit and calibrate an approach on each fold, and predict that fold's test cases.
      cmd: ${python} stages/train.py ${item}
      # about.txt never changes. It makes training wait for the GANs, whose own stamps are in that of an approach
      # which uses their cases, so that they rerun no other.
      deps: ["data/plan/train@${item}.json", "data/inputs/${item}", data/synthetic/about.txt, data/cases,
             data/folds.json, data/table.parquet, data/films.npz, data/masks.npz, data/images]
      params: [ingest, images]
      outs: ["data/models/${item}", "data/training/${item}", "data/predictions/${item}.csv",
             "data/external/${item}.csv"]

  evaluate:
    desc: Score the pooled out-of-fold predictions, with intervals, paired tests, calibration and subgroups.
    cmd: ${python} stages/evaluate.py
    deps: [data/plan/evaluate.json, data/cases, data/folds.json, data/table.parquet, data/models, data/training]
    params: [approaches, seed, evaluation]
    metrics: [metrics/summary.json: {cache: false}]
    outs:
      - plots/evaluate
      - metrics/verdict.json: {cache: false}
      - metrics/details.json: {cache: false}
      - metrics/pairwise.json: {cache: false}
      - metrics/intervals.json: {cache: false}
      - metrics/comparisons.json: {cache: false}
      - metrics/calibration.json: {cache: false}
      - metrics/subgroups.json: {cache: false}
      - metrics/classes.json: {cache: false}
      - metrics/external.json: {cache: false}
      - plots/confusion.csv: {cache: false}
      - plots/roc.csv: {cache: false}
      - plots/loss.csv: {cache: false}

  refit:
    desc: Fit the recommended model again on each modality and baseline, on fewer patients, and without each site.
    cmd: ${python} stages/refit.py
    deps: [data/plan/refit.json, data/cases, data/folds.json, data/table.parquet, data/images, data/inputs,
           data/training, metrics/verdict.json]
    params: [approaches, seed, split, impute, evaluation, refit]
    outs: [plots/refit, metrics/added_value.json: {cache: false}, metrics/sites.json: {cache: false},
           metrics/sample_size.json: {cache: false}]

  explain:
    desc: Measure what each fitted model relies on, by permutation and by maps, and explain the worst errors.
    cmd: ${python} stages/explain.py
    deps: [data/plan/explain.json, data/cases, data/folds.json, data/table.parquet, data/images, data/inputs,
           data/models, data/training, metrics/verdict.json]
    params: [approaches, seed]
    outs: [data/report/explanations, data/errors.parquet, metrics/explanations.json: {cache: false}]

  report:
    desc: Gather everything into one offline page and a manuscript, and print the verdict and any flags.
    cmd: ${python} stages/report.py
    deps: [data/plan/report.json, data/cases, data/folds.json, data/table.parquet, data/training, data/report/samples,
           data/looked.parquet, data/report/explanations, data/errors.parquet, plots/evaluate, plots/refit,
           metrics/classes.json, metrics/external.json, metrics/added_value.json, metrics/sites.json,
           metrics/sample_size.json,
           metrics/cohort.json, metrics/split.json, metrics/impute.json,
           metrics/ctgan.json, metrics/cgan.json, metrics/audit.json, metrics/explanations.json, metrics/summary.json,
           metrics/verdict.json, metrics/details.json, metrics/pairwise.json, metrics/intervals.json,
           metrics/comparisons.json, metrics/calibration.json, metrics/subgroups.json, metrics/characteristics.csv]
    params: [approaches, decision, seed, simulate, split, impute, images, ctgan, cgan, evaluation]
    outs: [data/report/index.html, data/report/manuscript.docx, data/report/calculator.html, data/report/figures,
           data/report/tables]

plots:
  - plots/roc.csv:
      template: plots/templates/lines.json
      title: ROC curve of the focus class or, of several classes, their mean
      x: fpr
      y: tpr
      x_label: 1 - specificity
      y_label: sensitivity
  - plots/loss.csv:
      template: plots/templates/lines.json
      title: Validation loss in the first fold, one decision after another
      x: step
      y: validation
      x_label: epoch
      y_label: loss
  - plots/confusion.csv:
      template: plots/templates/confusion.json
      title: Out-of-fold calls
      x: predicted
      y: label
      x_label: called
      y_label: "true"
