# Hospital Israelita Albert Einstein, São Paulo, 2020, as published on Kaggle. Labs only; no films.
# The three admission columns are outcomes, so they are no features.
table: dataset.csv
patient: Patient ID
features:
  numeric: [
    Patient age quantile, Hematocrit, Hemoglobin, Platelets, "Mean *", "Red blood *", Lymphocytes, Leukocytes,
    Basophils, Eosinophils, Monocytes, Neutrophils, "Rods #", Segmented, "*myelocytes", Myeloblasts,
    Serum Glucose, Urea, Proteina C reativa mg/dL, Creatinine, Potassium, Sodium, Magnesium, Phosphor,
    Ionized calcium, "* transaminase", Gamma-glutamyltransferase, "* Bilirubin", Alkaline phosphatase,
    Lactic Dehydrogenase, Creatine phosphokinase (CPK), Ferritin, Albumin, Lipase dosage, Vitamin B12,
    Relationship (Patient/Normal), International normalized ratio (INR), "*blood gas*", Arterial Lactic Acid,
    Arteiral Fio2, Urine - pH, Urine - Density, Urine - Leukocytes, Urine - Red blood cells,
  ]
  categorical: [
    Respiratory Syncytial Virus, "*influenza*", "Coronavirus*", Rhinovirus/Enterovirus, "* pneumoniae",
    Adenovirus, Inf A H1N1 2009, Bordetella pertussis, Metapneumovirus, Strepto A,
    Urine - Aspect, Urine - Hemoglobin, Urine - Crystals, Urine - Color,
  ]
targets:
  diagnosis:
    column: SARS-Cov-2 exam result
    classes: {negative: [negative], covid19: [positive]}
  icu:
    column: Patient addmited to intensive care unit (1=yes, 0=no)
    classes: {no_icu: [0], icu: [1]}
