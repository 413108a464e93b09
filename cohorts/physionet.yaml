# PhysioNet Challenge 2012, set A (Silva et al., CinC 2012). Every stay lasted at least 48 hours.
# Length_of_stay and Survival give the outcome away, so they are no features.
table: outcomes.csv
patient: RecordID
missing: [-1]
measurements:
  - table: measurements.csv.gz
    elapsed: Time
    name: Parameter
    value: Value
    window_hours: [0, 48]
    without: [Age]
  # In this copy, 381 stays have several ages, and only 3 of them ended in death. So just the first is a feature.
  - table: measurements.csv.gz
    elapsed: Time
    name: Parameter
    value: Value
    window_hours: [0, 48]
    tests: [Age]
    summaries: [first]
age: Age first
scores: [SOFA, SAPS-I]
baselines: {demographics: [Age, Gender]}
targets:
  death:
    column: In-hospital_death
    classes: {survived: [0], died: [1]}
