"""The monitoring functions of eager/c_api_experimental.h."""

from tenfold.capi.headers.eager.c_api_experimental import header

# Each kind of metric: how many labels it may have, and what its constructor takes after a name.
_METRICS = {
    "Counter": (2, "TF_Status* status"),
    "IntGauge": (2, "TF_Status* out_status"),
    "StringGauge": (4, "TF_Status* out_status"),
    "BoolGauge": (2, "TF_Status* out_status"),
    "Sampler": (2, "TFE_MonitoringBuckets* buckets, TF_Status* out_status"),
}

header.unimplemented("""
    void TFE_MonitoringCounterCellIncrementBy(TFE_MonitoringCounterCell* cell, int64_t value);
    int64_t TFE_MonitoringCounterCellValue(TFE_MonitoringCounterCell* cell);
    void TFE_MonitoringIntGaugeCellSet(TFE_MonitoringIntGaugeCell* cell, int64_t value);
    int64_t TFE_MonitoringIntGaugeCellValue(TFE_MonitoringIntGaugeCell* cell);
    void TFE_MonitoringStringGaugeCellSet(TFE_MonitoringStringGaugeCell* cell, const char* value);
    void TFE_MonitoringStringGaugeCellValue(TFE_MonitoringStringGaugeCell* cell, TF_Buffer* buf);
    void TFE_MonitoringBoolGaugeCellSet(TFE_MonitoringBoolGaugeCell* cell, bool value);
    bool TFE_MonitoringBoolGaugeCellValue(TFE_MonitoringBoolGaugeCell* cell);
    void TFE_MonitoringSamplerCellAdd(TFE_MonitoringSamplerCell* cell, double value);
    void TFE_MonitoringSamplerCellValue(TFE_MonitoringSamplerCell* cell, TF_Buffer* buf);
    TFE_MonitoringBuckets* TFE_MonitoringNewExponentialBuckets(double scale, double growth_factor,
        int bucket_count);
    void TFE_MonitoringDeleteBuckets(TFE_MonitoringBuckets* buckets);
""")
for kind, (most, settings) in _METRICS.items():
    for count in range(most + 1):
        name, labels = (
            f"{kind}{count}",
            "".join(f", const char* label{n + 1}" for n in range(count)),
        )
        metric = f"TFE_Monitoring{name}* {'gauge' if 'Gauge' in kind else kind.lower()}"
        header.unimplemented(f"""
            TFE_Monitoring{name}* TFE_MonitoringNew{name}(const char* name, {settings},
                const char* description{labels});
            void TFE_MonitoringDelete{name}({metric});
            TFE_Monitoring{kind}Cell* TFE_MonitoringGetCell{name}({metric}{labels});
        """)
