# Every setting of the pipeline. Try one with `dvc exp run -S section.key=value`.
# The defaults suit a laptop; `cxrfusion preset paper` writes the papers' own settings here.
# Put a list's comment above it: on the list's own line, DVC would garble the file when it empties the list.

cohort: demo                # reads cohorts/NAME.yaml and data/raw/NAME
target: null                # one of the cohort's targets; null is its first
# The models see `modalities` alone. A cohort that has only one of them runs on that one.
approaches: [hierarchical, risk, cascade, joint, ensemble, stack, logistic, clinical]
modalities: [image, table]
decision: balanced          # balanced: probabilities are weighed against class shares; or likeliest
seed: 0                     # folds, synthesis and training

simulate:                   # the demo cohort
  seed: 0
  patients: 600             # the paper has 4523
  medications: 20           # 614 gives the paper's 644 feature columns
  film_size: 256            # px
  shortcut: null            # plant one for the audit: site, background, acquisition, missingness or single_feature
  timed_labs: false         # true writes the labs as a long table of draws, which `measurements` summarises

ingest:
  max_side: 512             # px; larger films are reduced to this before any processing
  duplicate_similarity: 0.8 # films whose fine detail correlates this much keep their patients in one fold

split:
  folds: 5
  repeats: 1
  holdout: null             # a test fraction, such as the paper's 0.3, instead of folds
  test_from: null           # a date, such as 2021-06-01, instead of folds: test on patients first seen from then on
  validation: 0.2           # share of each training fold that stops and calibrates a first fit; the final fit has all
  # External sites are kept out of all fitting, and scored apart. If `train_sites` lists any, only those train.
  external: []
  train_sites: []

impute:
  method: xgboost           # or random_forest
  trees: 40                 # for each column with holes
  depth: 3
  learning_rate: 0.1        # xgboost only
  sparse_above: 0.75        # columns missing more than this share wait for the second pass
  replace_outliers: false   # true imputes extreme values anew, as the paper does, which erases the sickest patients'
  outlier_iqr: 1.5          # an outlier lies this many interquartile ranges beyond a quartile
  log: true                 # sign(x) log(1 + |x|) before standardising
  pca: true                 # keep as many components as Minka's maximum likelihood picks

images:
  size: 224                 # px of the stored film; each network reduces it to its own size
  crop: true                # cut to the chest
  gamma: 0.9                # grey becomes grey^(1 / gamma); 1 is off
  contrast: 1.5             # stretch about the mean grey; 1 is off
  denoise: 0.02             # weight of total-variation denoising; 0 is off
  suppress_ribs: false      # the paper tried it, and found that it removes disease too
  contours: network         # of the lungs; threshold is the ensemble paper's rougher method

synthesis:                  # how `hierarchical` balances its classes
  method: gan               # gan, smote, oversample, weights or none
  max_ratio: 0.5            # most added cases per real one, loss weights making up the rest; null is no cap
  neighbours: 5             # smote only

ctgan:                      # synthetic rows
  generator: sketch         # sketch retouches a row from a Gaussian copula; paper draws from noise
  steps: 200
  batch_size: 128
  pac: 2                    # rows that the critic judges together
  noise: 32                 # length of the generator's random input
  width: 128                # units in each of the two hidden layers
  modes: 3                  # most Gaussian modes for a numeric column
  learning_rate: 0.0005

cgan:                       # a film for each synthetic row
  generator: sketch         # sketch retouches a blend of like films; paper draws from noise, and needs far more steps
  size: 128                 # px
  steps: 40
  batch_size: 12
  width: 12                 # channels at the finest scale
  learning_rate: 0.006
  beta1: 0.5                # Adam's
  judge: resnet18           # the frozen timm network whose features judge the films, and measure them
  neighbours: 24            # sketch only: the most patients whose films go into one sketch
  noise: 32                 # paper only, like the next two
  dropout: 0.2              # in the discriminator
  reconstruction: 50        # weight of redrawing real films, which steadies a short run; 0 is off

model:
  backbone: resnet18        # `hierarchical`'s network: resnet18, vgg11, resnet_like, vgg_like or a timm name
  fine_tune: false          # true trains the whole trunk, and not just its last block, which wants a GPU
  pretrained: auto          # true, false, or auto: pretrained except on a simulated cohort
  weights: null             # a folder with NAME/model.safetensors for each network, instead of the hub

hierarchical:
  size: 128                 # px that a timm trunk sees
  small_size: 64            # px that resnet_like and vgg_like see
  hidden: 128               # units in each decision's head
  vgg_like_layers: 2        # such layers in a head of vgg_like; the other networks' heads have one
  dropout: 0.3              # on a head's input
  focus: 0.9                # loss weight of the decision in training; the earlier ones share the rest
  epochs: 30                # at most, for each decision
  batch_size: 32
  learning_rate: 0.001
  weight_decay: 0.0
  scheduler_patience: 3     # epochs without a better validation loss before the rate drops tenfold
  patience: 5               # ... before training stops, on films alone
  patience_with_table: 15   # ... before training stops, with the table
  block_epochs: 1           # further epochs for each decision, with the trunk's last block; 0 keeps it frozen
  block_learning_rate: 0.0001

risk:                       # VGG features and the table, ranked by mutual information, under XGBoost stumps
  backbone: vgg16.tv_in1k   # any of timm's VGGs
  layer: fc6                # fc6, fc7 or fc8
  size: 224                 # px
  step: null                # the sweep tries the top N columns for every N in steps of this; null doubles N from 20
  inner_folds: 3            # on which N is chosen
  trees: 100
  depth: 1
  subsample: 0.5
  learning_rate: 0.3
  bins: 16                  # that XGBoost cuts each column into
  alone: false              # also score the table alone and the film alone

cascade:                    # a small CNN for each decision; films only
  size: 64                  # px
  filters: 16               # of its one convolution
  pool: 4                   # px that max pooling merges
  layers: [300, 100]
  balance: smote            # smote, svm_smote or none
  neighbours: 5
  autoencoder_keeps: null   # a share of pixels that an autoencoder selects, such as 0.5; null keeps all
  epochs: 15                # at most, for each decision; the schedule's keys are as under `hierarchical`
  batch_size: 32
  learning_rate: 0.001
  weight_decay: 0.0
  scheduler_patience: 2
  patience: 4
  augmentation:             # the most that a training film is changed
    rotation: 10            # degrees
    shift: 0.05             # share of the side
    zoom: 0.1
    shear: 0                # degrees
    brightness: 0
    horizontal_flip: true
    vertical_flip: false

joint:                      # EfficientNet features and the table, fused in one network
  backbone: efficientnet_b0.ra_in1k  # the paper's B7 is tf_efficientnet_b7
  size: 224                 # px
  fine_tune: false          # true trains the whole trunk with the fusion, and not just its last block
  views: 1                  # augmented copies of each film that pass through the trunk's frozen part
  # The table's own network has two layers of each width.
  clinical_blocks: [1024, 512, 256, 128, 64, 32]
  clinical_epochs: 200
  # The film's own head.
  film_layers: [128, 64]
  dropout: 0.2
  alone: true               # also score the table's and the film's own networks
  epochs: 30
  batch_size: 64
  learning_rate: 0.001
  weight_decay: 0.0
  scheduler_patience: 3
  patience: 6
  block_epochs: 2           # at most, after those, with the trunk's last block; 0 keeps it frozen
  block_learning_rate: 0.0001
  augmentation:
    rotation: 30
    shift: 0.2
    zoom: 0.2
    shear: 0.2
    brightness: 0.5
    horizontal_flip: true
    vertical_flip: true

ensemble:                   # handcrafted, radiomic and deep features side by side; films only
  # There are also sift and gist.
  features: [lbp, hog, glcm, radiomics, resnet, densenet]
  classifier: nn            # lda, knn, gnb, svm, adaboost, forest, vote, xgboost or nn
  full_table: false         # also score every classifier on each of the paper's 11 feature sets
  resnet: resnet18
  densenet: densenet121.tv_in1k  # chest-pretrained weights: densenet121@FOLDER or densenet121@OWNER/REPOSITORY
  size: 224                 # px that the two networks see
  descriptor_size: 128      # px that the descriptors and radiomics see
  visual_words: 64          # for sift
  radiomic_correlation: 0.9 # of two radiomic features that correlate more, the weaker goes; null keeps all 46
  # The layers and the schedule below are nn's.
  layers: [256, 128, 64]
  epochs: 60
  batch_size: 200
  learning_rate: 0.0003
  weight_decay: 0.0001
  scheduler_patience: 3
  patience: 6
  fine_tuned: false         # also score the two networks fine-tuned whole, which wants a GPU
  fine_tuning: {epochs: 30, batch_size: 32, learning_rate: 0.0001}
  augmentation:             # while fine-tuning
    rotation: 10
    shift: 0.05
    zoom: 0.1
    shear: 0
    brightness: 0
    horizontal_flip: true
    vertical_flip: false

stack:                      # the project's own: linear models on several trunks and three models of the table, blended
  # Trunks: timm names, or encoders such as microsoft/rad-dino. Plain members see the film cropped, but not enhanced.
  members: [vit_small_patch14_dinov2@facebook/dinov2-small, densenet121.tv_in1k]
  plain_members: [efficientnet_b0.ra_in1k]
  size: 224                 # px
  film_penalty: 0.5         # of a trunk's ridge regression, for each feature
  # The table's ridge regression takes the penalty that best predicts patients left out.
  table_penalties: [1, 4, 16, 64]
  trees: 200                # of the table's XGBoost
  depth: 6
  learning_rate: 0.04
  forest_trees: 50          # of the table's extremely randomised trees; 0 leaves that member out
  inner_folds: 4            # the trees are fitted this many times, each without some patients, and averaged
  trends: true              # the table's members also see each timed test's last value less its first

logistic:                   # the baseline: logistic regression on frozen features and the table
  # Inverse penalties. The validation patients choose among them.
  c: [0.001, 0.01, 0.1, 1]
  backbone: densenet121.tv_in1k  # a timm name
  size: 224                 # px

clinical:                   # a regression that can be printed; the table only
  variables: 10             # the most columns in its equation
  curves: true              # false allows only straight lines
  inner_folds: 4            # on which the number of terms and their shrinkage are chosen

# Your own scikit-learn classifiers, to list under `approaches`. Each may also set `backbone` and `size`:
#   forest: {class: sklearn.ensemble.RandomForestClassifier, settings: {n_estimators: 300}}
estimators: {}

tuning:                     # random search; each fold's validation patients choose
  trials: 0                 # configurations to try for each approach, besides the one above
  space:                    # any key of an approach's section, with the values to draw from
    hierarchical: {learning_rate: [0.0001, 0.0003, 0.001, 0.003], dropout: [0, 0.3, 0.5], hidden: [64, 128, 256]}
    risk: {trees: [50, 100, 200], learning_rate: [0.05, 0.1, 0.3], depth: [1, 2]}
    cascade: {learning_rate: [0.0003, 0.001, 0.003], filters: [8, 16, 32], balance: [smote, svm_smote]}
    joint: {learning_rate: [0.0001, 0.0003, 0.001], dropout: [0.2, 0.5], weight_decay: [0, 0.001]}
    ensemble: {learning_rate: [0.00003, 0.0001, 0.0003, 0.001], weight_decay: [0.0001, 0.01]}

evaluation:
  resamples: 1000           # of the bootstrap
  specificity: 0.9          # that one operating point aims at
  sensitivity: 0.9          # that another aims at
  threshold: null           # the risk at which you would act, for net benefit; null is the class's share in training
  coverage: 0.9             # that conformal sets aim at
  # The years at which a new band starts.
  age_bands: [18, 40, 65]

refit:                      # the recommended model is fitted again on less
  sites: 12                 # the largest sites, each left out in turn; 0 is none
  # Shares of the training patients, for the learning curve.
  learning_curve: [0.125, 0.25, 0.5]

audit:                      # a check is flagged when even the low end of a class's AUROC is above its limit
  shortcut: 0.65            # for site, background, acquisition and missingness
  giveaway: 0.9             # for a single column, which may well be a good predictor
