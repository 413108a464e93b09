# The simulated cohort, which the simulate stage writes. Its results are evidence of nothing.
simulated: true
table: clinical.csv
images: dicom
patient: patient_id
time: visit_time
window_hours: [-48, 48]
site: hospital
readers: [radiologist]
features:
  numeric: [age, bmi, temperature, spo2, "lab_*"]
  categorical: [sex, nationality, mews, "med_*"]
baselines: {demographics: [age, sex]}
targets:
  diagnosis:
    column: finding
    classes:
      normal: [No Finding, Normal]
      tuberculosis: [Tuberculosis, TB]
      pneumonia:
        bacterial: [Streptococcus, Klebsiella]
        viral:
          covid19: [COVID-19, SARS-CoV-2]
          influenza: [Influenza A, Influenza B]
          rsv: [RSV]
          adenovirus: [Adenovirus]
  hospitalisation:
    column: admitted
    classes: {home: [N], admitted: [Y]}
  death:
    column: survival
    where: {admitted: [Y]}
    event_time: death_time
    first_case_only: true
    classes: {survived: [Y], died: [N]}
