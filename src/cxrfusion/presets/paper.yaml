# The papers' own settings, where the defaults differ. Steps stand in for epochs that a paper does not state.
images: {size: 500, contours: threshold}
impute: {trees: 100, depth: 6, replace_outliers: true}
synthesis: {max_ratio: null}
ctgan: {generator: paper, steps: 3000, batch_size: 500, pac: 10, noise: 128, width: 256, modes: 10, learning_rate: 0.0002}
cgan:
  {generator: paper, size: 500, steps: 20000, batch_size: 32, noise: 100, width: 32, learning_rate: 0.0001, reconstruction: 0}
model: {fine_tune: true}
hierarchical: {small_size: 128, dropout: 0, epochs: 40}
risk: {step: 20, inner_folds: 5, bins: 256, alone: true}
cascade:
  filters: 32
  pool: 2
  epochs: 200
  patience: 200
  learning_rate: 0.1
  augmentation: {vertical_flip: true}
joint: {backbone: tf_efficientnet_b7, size: 300, fine_tune: true, patience: 200, scheduler_patience: 200}
ensemble: {epochs: 500, learning_rate: 0.00001, patience: 10, scheduler_patience: 500, full_table: true, fine_tuned: true}
