# The method, top to bottom. `dvc dag` draws it.
# Outputs marked `cache: false` go into git, so they hold aggregates only.

stages:
  plan:
    desc: >-
      Check every parameter, stamp the cohort's files, find the weights, and write what each approach needs. Later
      stages depend on these small files, so that a change reruns only what it reaches.
    cmd: python stages/plan.py
    always_changed: true
    params:
      - params.yaml:
    outs:
      - data/plan

  simulate:
    desc: Write the demo cohort's DICOM films and untidy CSV from a seed.
    cmd: python stages/simulate.py
    deps:
      - data/plan/simulate.json
      - stages/simulate.py
      - src/cxrfusion/cohort/simulate
      - src/cxrfusion/core
    params: [simulate]
    outs:
      - data/raw/demo/.simulated: {persist: true}  # a receipt, so that DVC deletes nothing else there

  ingest:
    desc: Read the table and the films, match them into cases, and count every exclusion.
    cmd: python stages/ingest.py
    deps:
      - cohorts/${cohort}.yaml
      - data/raw/${cohort}
      - data/plan/cohort.json
      - stages/ingest.py
      - src/cxrfusion/cohort/archive.py
      - src/cxrfusion/cohort/cases.py
      - src/cxrfusion/cohort/columns.py
      - src/cxrfusion/cohort/decoding.py
      - src/cxrfusion/cohort/description.py
      - src/cxrfusion/cohort/duplicates.py
      - src/cxrfusion/cohort/eligibility.py
      - src/cxrfusion/cohort/faults.py
      - src/cxrfusion/cohort/filmless.py
      - src/cxrfusion/cohort/headers.py
      - src/cxrfusion/cohort/ingest.py
      - src/cxrfusion/cohort/inventory.py
      - src/cxrfusion/cohort/layout.py
      - src/cxrfusion/cohort/ledger.py
      - src/cxrfusion/cohort/matching.py
      - src/cxrfusion/cohort/numbers.py
      - src/cxrfusion/cohort/pairing.py
      - src/cxrfusion/cohort/pixels.py
      - src/cxrfusion/cohort/rows.py
      - src/cxrfusion/cohort/table.py
      - src/cxrfusion/cohort/text.py
      - src/cxrfusion/cohort/times.py
      - src/cxrfusion/cohort/views.py
      - src/cxrfusion/core
    params: [cohort, target, ingest]
    outs:
      - data/cases
      - data/table.parquet
      - data/films.npz
      - data/masks.npz
      - data/exclusions.csv
      - metrics/cohort.json: {cache: false}

  split:
    desc: Deal groups of patients into stratified folds, each with its validation patients.
    cmd: python stages/split.py
    deps:
      - data/cases
      - stages/split.py
      - src/cxrfusion/cohort/cases.py
      - src/cxrfusion/cohort/description.py
      - src/cxrfusion/cohort/text.py
      - src/cxrfusion/core
      - src/cxrfusion/prepare/folds.py
      - src/cxrfusion/prepare/split.py
    params: [seed, split]
    outs:
      - data/folds.json
      - metrics/split.json: {cache: false}

  explore:
    desc: Describe the patients, with tests between the classes, missingness and correlations.
    cmd: python stages/explore.py
    deps:
      - data/cases
      - data/table.parquet
      - stages/explore.py
      - src/cxrfusion/cohort/cases.py
      - src/cxrfusion/cohort/description.py
      - src/cxrfusion/cohort/faults.py
      - src/cxrfusion/cohort/ledger.py
      - src/cxrfusion/cohort/numbers.py
      - src/cxrfusion/cohort/text.py
      - src/cxrfusion/cohort/ticks.py
      - src/cxrfusion/core
      - src/cxrfusion/evaluation/characteristics.py
      - src/cxrfusion/prepare/films.py
      - src/cxrfusion/report/exploration.py
      - src/cxrfusion/report/style.py
    outs:
      - plots/explore
      - metrics/characteristics.csv: {cache: false}

  impute:
    desc: On each fold's training patients, fit the imputers, outlier bounds, scaling and PCA.
    cmd: python stages/impute.py
    deps:
      - data/cases
      - data/table.parquet
      - data/folds.json
      - stages/impute.py
      - src/cxrfusion/cohort/cases.py
      - src/cxrfusion/cohort/description.py
      - src/cxrfusion/cohort/numbers.py
      - src/cxrfusion/cohort/text.py
      - src/cxrfusion/cohort/ticks.py
      - src/cxrfusion/core
      - src/cxrfusion/prepare/coding.py
      - src/cxrfusion/prepare/folds.py
      - src/cxrfusion/prepare/impute.py
      - src/cxrfusion/prepare/imputed.py
      - src/cxrfusion/prepare/projection.py
      - src/cxrfusion/prepare/tables.py
    params: [seed, impute]
    outs:
      - data/imputed
      - metrics/impute.json: {cache: false}

  images:
    desc: Crop each film to the chest, enhance it and resize it.
    cmd: python stages/images.py
    deps:
      - cohorts/${cohort}.yaml
      - data/films.npz
      - data/masks.npz
      - stages/images.py
      - src/cxrfusion/cohort/description.py
      - src/cxrfusion/cohort/text.py
      - src/cxrfusion/core
      - src/cxrfusion/prepare/crop.py
      - src/cxrfusion/prepare/enhance.py
      - src/cxrfusion/prepare/films.py
      - src/cxrfusion/prepare/images.py
      - src/cxrfusion/prepare/lungs.py
      - src/cxrfusion/prepare/ribs.py
    params: [cohort, images]
    outs:
      - data/images
      - metrics/images.json: {cache: false}

  audit:
    desc: Ask how well the label is predicted by things that should not predict it.
    cmd: python stages/audit.py
    deps:
      - data/cases
      - data/table.parquet
      - data/images
      - stages/audit.py
      - src/cxrfusion/cohort/cases.py
      - src/cxrfusion/cohort/description.py
      - src/cxrfusion/cohort/faults.py
      - src/cxrfusion/cohort/ledger.py
      - src/cxrfusion/cohort/numbers.py
      - src/cxrfusion/cohort/text.py
      - src/cxrfusion/cohort/ticks.py
      - src/cxrfusion/core
      - src/cxrfusion/evaluation/audit.py
      - src/cxrfusion/evaluation/metrics.py
      - src/cxrfusion/prepare/films.py
      - src/cxrfusion/prepare/folds.py
      - src/cxrfusion/prepare/split.py
    params: [seed, audit]
    outs:
      - metrics/audit.json: {cache: false}

  ctgan:
    desc: On each fold, make the synthetic rows that balance each level of the tree.
    cmd: python stages/synthesise_rows.py
    deps:
      - data/plan/synthesis.json
      - data/cases
      - data/folds.json
      - data/imputed
      - stages/synthesise_rows.py
      - src/cxrfusion/cohort/cases.py
      - src/cxrfusion/cohort/description.py
      - src/cxrfusion/cohort/numbers.py
      - src/cxrfusion/cohort/text.py
      - src/cxrfusion/cohort/ticks.py
      - src/cxrfusion/core
      - src/cxrfusion/prepare/coding.py
      - src/cxrfusion/prepare/folds.py
      - src/cxrfusion/prepare/imputed.py
      - src/cxrfusion/prepare/projection.py
      - src/cxrfusion/synthesis/balance.py
      - src/cxrfusion/synthesis/copies.py
      - src/cxrfusion/synthesis/ctgan.py
      - src/cxrfusion/synthesis/order.py
      - src/cxrfusion/synthesis/resample.py
      - src/cxrfusion/synthesis/rows.py
      - src/cxrfusion/synthesis/sampling.py
    params: [seed, ctgan]
    outs:
      - data/ctgan
      - metrics/ctgan.json: {cache: false}

  cgan:
    desc: On each fold, draw a film for each synthetic row.
    cmd: python stages/synthesise_films.py
    deps:
      - data/plan/synthesis.json
      - data/cases
      - data/folds.json
      - data/imputed
      - data/images
      - data/ctgan
      - stages/synthesise_films.py
      - src/cxrfusion/cohort/cases.py
      - src/cxrfusion/cohort/description.py
      - src/cxrfusion/cohort/numbers.py
      - src/cxrfusion/cohort/text.py
      - src/cxrfusion/cohort/ticks.py
      - src/cxrfusion/core
      - src/cxrfusion/prepare/coding.py
      - src/cxrfusion/prepare/films.py
      - src/cxrfusion/prepare/folds.py
      - src/cxrfusion/prepare/imputed.py
      - src/cxrfusion/prepare/projection.py
      - src/cxrfusion/synthesis/cgan.py
      - src/cxrfusion/synthesis/copies.py
      - src/cxrfusion/synthesis/films.py
      - src/cxrfusion/synthesis/order.py
      - src/cxrfusion/synthesis/resample.py
      - src/cxrfusion/synthesis/sampling.py
    params: [seed, cgan]
    outs:
      - data/inputs/hierarchical/synthetic
      - metrics/cgan.json: {cache: false}

  samples:
    desc: Draw an imputer's tree, the columns' importance, and samples of the processed and synthetic cases.
    cmd: python stages/samples.py
    deps:
      - data/cases
      - data/folds.json
      - data/imputed
      - data/images
      - data/inputs/hierarchical/synthetic
      - data/films.npz
      - data/masks.npz
      - metrics/impute.json
      - stages/samples.py
      - src/cxrfusion/cohort/cases.py
      - src/cxrfusion/cohort/description.py
      - src/cxrfusion/cohort/numbers.py
      - src/cxrfusion/cohort/text.py
      - src/cxrfusion/cohort/ticks.py
      - src/cxrfusion/core
      - src/cxrfusion/prepare/coding.py
      - src/cxrfusion/prepare/crop.py
      - src/cxrfusion/prepare/enhance.py
      - src/cxrfusion/prepare/films.py
      - src/cxrfusion/prepare/folds.py
      - src/cxrfusion/prepare/impute.py
      - src/cxrfusion/prepare/imputed.py
      - src/cxrfusion/prepare/lungs.py
      - src/cxrfusion/prepare/projection.py
      - src/cxrfusion/prepare/ribs.py
      - src/cxrfusion/prepare/tables.py
      - src/cxrfusion/report/imputation.py
      - src/cxrfusion/report/samples.py
      - src/cxrfusion/report/style.py
      - src/cxrfusion/synthesis/order.py
    params: [images]
    outs:
      - plots/impute
      - data/report/samples

  features:
    foreach: ${approaches}
    do:
      desc: Gather an approach's film features and tables. No film's features are computed twice.
      cmd: python stages/features.py ${item}
      deps:
        - data/plan/${item}/features.json
        - data/images
        - data/imputed
        - stages/features.py
        - src/cxrfusion/approaches/gather.py
        - src/cxrfusion/approaches/setup.py
        - src/cxrfusion/core
        - src/cxrfusion/features/augment.py
        - src/cxrfusion/features/descriptors.py
        - src/cxrfusion/features/embed.py
        - src/cxrfusion/features/encoders.py
        - src/cxrfusion/features/extract.py
        - src/cxrfusion/features/extractor.py
        - src/cxrfusion/features/radiomics.py
        - src/cxrfusion/features/texture.py
        - src/cxrfusion/features/trunks.py
        - src/cxrfusion/features/weights.py
        - src/cxrfusion/features/zones.py
        - src/cxrfusion/prepare/films.py
      outs:
        - data/inputs/${item}/features

  train:
    foreach: ${approaches}
    do:
      desc: Fit and calibrate an approach on each fold, and predict that fold's test cases.
      cmd: python stages/train.py ${item}
      deps:
        - data/plan/${item}/train.json
        - data/inputs/${item}
        - data/cases
        - data/folds.json
        - data/table.parquet
        - data/films.npz
        - data/masks.npz
        - data/images
        - stages/train.py
        - src/cxrfusion/approaches/${item}
        - src/cxrfusion/approaches/boosting.py
        - src/cxrfusion/approaches/calibration.py
        - src/cxrfusion/approaches/conformal.py
        - src/cxrfusion/approaches/contract.py
        - src/cxrfusion/approaches/crossval.py
        - src/cxrfusion/approaches/fitted.py
        - src/cxrfusion/approaches/inputs.py
        - src/cxrfusion/approaches/layers.py
        - src/cxrfusion/approaches/manifest.py
        - src/cxrfusion/approaches/neural.py
        - src/cxrfusion/approaches/novelty.py
        - src/cxrfusion/approaches/registry.py
        - src/cxrfusion/approaches/results.py
        - src/cxrfusion/approaches/setup.py
        - src/cxrfusion/approaches/sources.py
        - src/cxrfusion/approaches/training.py
        - src/cxrfusion/cohort/cases.py
        - src/cxrfusion/cohort/description.py
        - src/cxrfusion/cohort/numbers.py
        - src/cxrfusion/cohort/text.py
        - src/cxrfusion/cohort/ticks.py
        - src/cxrfusion/core
        - src/cxrfusion/features
        - src/cxrfusion/prepare/coding.py
        - src/cxrfusion/prepare/crop.py
        - src/cxrfusion/prepare/films.py
        - src/cxrfusion/prepare/folds.py
        - src/cxrfusion/prepare/imputed.py
        - src/cxrfusion/prepare/lungs.py
        - src/cxrfusion/prepare/projection.py
        - src/cxrfusion/prepare/split.py
        - src/cxrfusion/synthesis/balance.py
        - src/cxrfusion/synthesis/order.py
        - src/cxrfusion/synthesis/resample.py
      params: [ingest, images]
      outs:
        - data/models/${item}
        - data/training/${item}
        - data/predictions/${item}.csv

  evaluate:
    desc: Score the pooled out-of-fold predictions, with intervals, paired tests, calibration and subgroups.
    cmd: python stages/evaluate.py
    deps:
      - data/cases
      - data/folds.json
      - data/training
      - stages/evaluate.py
      - src/cxrfusion/approaches/conformal.py
      - src/cxrfusion/approaches/results.py
      - src/cxrfusion/cohort/cases.py
      - src/cxrfusion/cohort/description.py
      - src/cxrfusion/cohort/text.py
      - src/cxrfusion/core
      - src/cxrfusion/evaluation/bootstrap.py
      - src/cxrfusion/evaluation/breakdown.py
      - src/cxrfusion/evaluation/comparison.py
      - src/cxrfusion/evaluation/coverage.py
      - src/cxrfusion/evaluation/evidence.py
      - src/cxrfusion/evaluation/metrics.py
      - src/cxrfusion/evaluation/pooled.py
      - src/cxrfusion/evaluation/readers.py
      - src/cxrfusion/evaluation/reliability.py
      - src/cxrfusion/evaluation/subgroups.py
      - src/cxrfusion/evaluation/verdict.py
      - src/cxrfusion/prepare/films.py
      - src/cxrfusion/prepare/folds.py
      - src/cxrfusion/report/curves.py
      - src/cxrfusion/report/ranking.py
      - src/cxrfusion/report/style.py
    params: [approaches, seed, evaluation]
    metrics:
      - metrics/summary.json: {cache: false}
    outs:
      - plots/evaluate
      - metrics/verdict.json: {cache: false}
      - metrics/details.json: {cache: false}
      - metrics/pairwise.json: {cache: false}
      - metrics/intervals.json: {cache: false}
      - metrics/comparisons.json: {cache: false}
      - metrics/calibration.json: {cache: false}
      - metrics/subgroups.json: {cache: false}
      - plots/confusion.csv: {cache: false}
      - plots/roc.csv: {cache: false}
      - plots/loss.csv: {cache: false}

  explain:
    desc: Measure what each fitted model relies on, by permutation and by Grad-CAM.
    cmd: python stages/explain.py
    deps:
      - data/plan
      - data/cases
      - data/folds.json
      - data/table.parquet
      - data/images
      - data/inputs
      - data/models
      - data/training
      - stages/explain.py
      - src/cxrfusion/approaches/attention.py
      - src/cxrfusion/approaches/boosting.py
      - src/cxrfusion/approaches/calibration.py
      - src/cxrfusion/approaches/cascade
      - src/cxrfusion/approaches/contract.py
      - src/cxrfusion/approaches/ensemble
      - src/cxrfusion/approaches/fitted.py
      - src/cxrfusion/approaches/hierarchical
      - src/cxrfusion/approaches/inputs.py
      - src/cxrfusion/approaches/joint
      - src/cxrfusion/approaches/layers.py
      - src/cxrfusion/approaches/logistic
      - src/cxrfusion/approaches/neural.py
      - src/cxrfusion/approaches/registry.py
      - src/cxrfusion/approaches/results.py
      - src/cxrfusion/approaches/risk
      - src/cxrfusion/approaches/setup.py
      - src/cxrfusion/approaches/sources.py
      - src/cxrfusion/approaches/stack
      - src/cxrfusion/approaches/training.py
      - src/cxrfusion/cohort/cases.py
      - src/cxrfusion/cohort/description.py
      - src/cxrfusion/cohort/numbers.py
      - src/cxrfusion/cohort/text.py
      - src/cxrfusion/cohort/ticks.py
      - src/cxrfusion/core
      - src/cxrfusion/evaluation/explanation.py
      - src/cxrfusion/evaluation/metrics.py
      - src/cxrfusion/features
      - src/cxrfusion/prepare/coding.py
      - src/cxrfusion/prepare/films.py
      - src/cxrfusion/prepare/folds.py
      - src/cxrfusion/prepare/imputed.py
      - src/cxrfusion/prepare/projection.py
      - src/cxrfusion/prepare/split.py
      - src/cxrfusion/report/attention.py
      - src/cxrfusion/report/embedding.py
      - src/cxrfusion/report/explained.py
      - src/cxrfusion/report/style.py
      - src/cxrfusion/synthesis/balance.py
      - src/cxrfusion/synthesis/order.py
      - src/cxrfusion/synthesis/resample.py
    params: [approaches, seed]
    outs:
      - data/report/explanations
      - metrics/explanations.json: {cache: false}

  report:
    desc: Gather everything into one offline page, and print the verdict and any flags.
    cmd: python stages/report.py
    deps:
      - data/cases
      - data/folds.json
      - data/images
      - data/training
      - data/report/samples
      - data/report/explanations
      - plots/evaluate
      - metrics/cohort.json
      - metrics/split.json
      - metrics/impute.json
      - metrics/ctgan.json
      - metrics/cgan.json
      - metrics/audit.json
      - metrics/explanations.json
      - metrics/summary.json
      - metrics/verdict.json
      - metrics/details.json
      - metrics/pairwise.json
      - metrics/intervals.json
      - metrics/comparisons.json
      - metrics/calibration.json
      - metrics/subgroups.json
      - metrics/characteristics.csv
      - src/cxrfusion/report/page.html
      - stages/report.py
      - src/cxrfusion/approaches/conformal.py
      - src/cxrfusion/approaches/results.py
      - src/cxrfusion/cohort/cases.py
      - src/cxrfusion/cohort/description.py
      - src/cxrfusion/cohort/text.py
      - src/cxrfusion/core
      - src/cxrfusion/evaluation/comparison.py
      - src/cxrfusion/evaluation/metrics.py
      - src/cxrfusion/evaluation/pooled.py
      - src/cxrfusion/evaluation/reliability.py
      - src/cxrfusion/prepare/films.py
      - src/cxrfusion/prepare/folds.py
      - src/cxrfusion/report/blocks.py
      - src/cxrfusion/report/checklist.py
      - src/cxrfusion/report/methods.py
      - src/cxrfusion/report/reliability.py
      - src/cxrfusion/report/run.py
      - src/cxrfusion/report/sections.py
      - src/cxrfusion/report/style.py
      - src/cxrfusion/report/tables.py
      - src/cxrfusion/report/verdict.py
    params:
      - params.yaml:
    outs:
      - data/report/index.html
      - data/report/figures
      - data/report/tables

plots:
  - plots/roc.csv:
      template: plots/templates/lines.json
      title: ROC curve, mean over the leaves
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
