# COVID-19 Image Data Collection (Cohen et al., arXiv:2003.11597); lung masks from V7 Labs.
table: metadata.csv
images: images
masks: masks
patient: patientid
film: filename
view: view
site: location
features:
  numeric: [age, temperature, pO2_saturation, leukocyte_count, neutrophil_count, lymphocyte_count]
  categorical: [sex]
targets:
  diagnosis:
    column: finding
    classes:
      normal: [No Finding]
      pneumonia:
        bacterial:
          [Streptococcus, Klebsiella, Legionella, E.Coli, Chlamydophila, Bacterial, Mycoplasma Bacterial Pneumonia]
        fungal: [Pneumocystis]
        viral:
          covid19: [COVID-19, "COVID-19, ARDS"]
          other_viral: [SARS, Varicella, Influenza]
  icu:
    column: went_icu
    # A film taken in intensive care shows the outcome, so those known to be are left out.
    where: {in_icu: [N, ""], intubation_present: [N, ""]}
    classes: {ward: [N], icu: [Y]}
  survival:
    column: survival
    classes: {survived: [Y], died: [N]}
