description: GeoQuery, tested on shapes of query that training lacks.
base: qcfg/pairs
data:
  name: geoquery-template
