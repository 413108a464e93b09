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
scores: [SOFA, SAPS-I]
baselines: {demographics: [Age, Gender]}
targets:
  death:
    column: In-hospital_death
    classes: {survived: [0], died: [1]}
