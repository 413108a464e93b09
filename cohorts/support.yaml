# SUPPORT (Knaus et al., Ann Intern Med 1995), from hbiostat.org/data, courtesy of Vanderbilt University's Department of
# Biostatistics. The id column has no name. Costs, the study's own prognoses and orders not to resuscitate are no features.
table: support2.csv
patient: column 1
features:
  numeric: [age, num.co, edu, scoma, hday, meanbp, wblc, hrt, resp, temp, pafi, alb, bili, crea, sod, ph, glucose, bun,
            urine, adlp, adls]
  categorical: [sex, dzgroup, income, race, diabetes, dementia, ca]
targets:
  two_years:
    column: death
    classes: {survived: [0], died: [1]}
    duration: d.time
    horizon: 730
  in_hospital:
    column: hospdead
    classes: {survived: [0], died: [1]}
