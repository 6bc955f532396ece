# Mends two crashes in librdkafka 2.8.0.

# A topic's old id stays in the metadata cache after its entry is freed (librdkafka bug 4964).
/old && !RD_KAFKA_UUID_IS_ZERO/s/} else/} if (old != old_by_id)/

# An admin request that has timed out is freed again when its coordinator comes back (bug 4605).
/has timed out and been destroyed/,+1s/return RD_KAFKA_RESP_ERR__DESTROY;/{ rd_kafka_replyq_destroy(\&replyq); return RD_KAFKA_RESP_ERR_NO_ERROR; }/
