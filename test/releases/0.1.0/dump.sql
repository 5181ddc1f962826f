-- Version 0.1.0 ran fill.sql (e90a951fa8f8bd1b).
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA late_arrival;
ALTER SCHEMA late_arrival OWNER TO postgres;
CREATE EXTENSION IF NOT EXISTS late_arrival WITH SCHEMA late_arrival;
COMMENT ON EXTENSION late_arrival IS 'keeps marts right when rows arrive late, with an audit of every restatement';
CREATE EXTENSION IF NOT EXISTS citext WITH SCHEMA public;
COMMENT ON EXTENSION citext IS 'data type for case-insensitive character strings';
CREATE FUNCTION public.rows_of(query text) RETURNS text[]
    LANGUAGE plpgsql
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'iso'
    SET search_path TO 'public'
    AS $$
DECLARE
  result text[];
BEGIN
  EXECUTE format('SELECT ARRAY(SELECT r::text FROM (%s) r ORDER BY 1)', query) INTO result;
  RETURN result;
END $$;
ALTER FUNCTION public.rows_of(query text) OWNER TO postgres;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.clicks (
    day date,
    id integer
);
ALTER TABLE public.clicks OWNER TO postgres;
CREATE VIEW late_arrival_internal.definition_10 WITH (security_invoker='true') AS
 SELECT clicks.day,
    count(*) AS n
   FROM public.clicks
  GROUP BY clicks.day;
ALTER TABLE late_arrival_internal.definition_10 OWNER TO postgres;
CREATE TABLE public.customers (
    sk integer NOT NULL,
    id integer,
    tier text,
    valid_from date,
    valid_to date,
    is_inferred boolean
);
ALTER TABLE public.customers OWNER TO postgres;
CREATE TABLE public.orders (
    ordered_on date,
    id integer,
    sk integer,
    amount integer
);
ALTER TABLE public.orders OWNER TO postgres;
CREATE VIEW late_arrival_internal.definition_14 WITH (security_invoker='true') AS
 SELECT orders.ordered_on,
    customers.tier,
    sum(orders.amount) AS revenue
   FROM (public.orders
     JOIN public.customers USING (sk))
  GROUP BY orders.ordered_on, customers.tier;
ALTER TABLE late_arrival_internal.definition_14 OWNER TO postgres;
CREATE TABLE public.origin (
    id integer,
    seen_on date,
    fee integer,
    changed_at timestamp with time zone
);
ALTER TABLE public.origin OWNER TO postgres;
CREATE VIEW public.polled AS
 SELECT origin.id,
    origin.seen_on,
    origin.fee,
    origin.changed_at
   FROM public.origin;
ALTER TABLE public.polled OWNER TO postgres;
CREATE VIEW late_arrival_internal.definition_18 WITH (security_invoker='true') AS
 SELECT polled.seen_on,
    sum(polled.fee) AS fees
   FROM public.polled
  GROUP BY polled.seen_on;
ALTER TABLE late_arrival_internal.definition_18 OWNER TO postgres;
CREATE TABLE public.gifts (
    given_on date,
    email public.citext,
    amount integer
);
ALTER TABLE public.gifts OWNER TO postgres;
CREATE TABLE public.members (
    email public.citext,
    segment text
);
ALTER TABLE public.members OWNER TO postgres;
CREATE VIEW late_arrival_internal.definition_20 WITH (security_invoker='true') AS
 SELECT gifts.given_on,
    members.segment,
    sum(gifts.amount) AS revenue
   FROM (public.gifts
     JOIN public.members USING (email))
  GROUP BY gifts.given_on, members.segment;
ALTER TABLE late_arrival_internal.definition_20 OWNER TO postgres;
CREATE TABLE public.sales (
    sold_on date,
    store integer,
    amount numeric(12,2),
    note jsonb
)
PARTITION BY RANGE (sold_on);
ALTER TABLE public.sales OWNER TO postgres;
CREATE VIEW late_arrival_internal.definition_4 WITH (security_invoker='true') AS
 SELECT sales.sold_on,
    sales.store,
    sum(sales.amount) AS revenue,
    count(*) AS n
   FROM public.sales
  GROUP BY sales.sold_on, sales.store;
ALTER TABLE late_arrival_internal.definition_4 OWNER TO postgres;
CREATE TABLE public.daily (
    sold_on date,
    store integer,
    revenue numeric,
    n bigint,
    refreshed_at timestamp with time zone
);
ALTER TABLE ONLY public.daily REPLICA IDENTITY FULL;
ALTER TABLE public.daily OWNER TO postgres;
CREATE VIEW late_arrival_internal.definition_5 WITH (security_invoker='true') AS
 SELECT (date_trunc('month'::text, (daily.sold_on)::timestamp without time zone))::date AS month,
    sum(daily.revenue) AS revenue
   FROM public.daily
  GROUP BY ((date_trunc('month'::text, (daily.sold_on)::timestamp without time zone))::date);
ALTER TABLE late_arrival_internal.definition_5 OWNER TO postgres;
CREATE VIEW late_arrival_internal.definition_6 WITH (security_invoker='true') AS
 SELECT sales.sold_on,
    max(sales.amount) AS largest
   FROM public.sales
  GROUP BY sales.sold_on;
ALTER TABLE late_arrival_internal.definition_6 OWNER TO postgres;
CREATE VIEW late_arrival_internal.definition_7 WITH (security_invoker='true') AS
 SELECT sales.sold_on,
    sum(sales.amount) AS revenue
   FROM public.sales
  GROUP BY sales.sold_on;
ALTER TABLE late_arrival_internal.definition_7 OWNER TO postgres;
CREATE TABLE public.aged (
    sold_on date,
    largest numeric
);
ALTER TABLE ONLY public.aged REPLICA IDENTITY FULL;
ALTER TABLE public.aged OWNER TO postgres;
CREATE TABLE public.by_segment (
    given_on date,
    segment text,
    revenue bigint
);
ALTER TABLE ONLY public.by_segment REPLICA IDENTITY FULL;
ALTER TABLE public.by_segment OWNER TO postgres;
CREATE TABLE public.by_tier (
    ordered_on date,
    tier text,
    revenue bigint
);
ALTER TABLE ONLY public.by_tier REPLICA IDENTITY FULL;
ALTER TABLE public.by_tier OWNER TO postgres;
CREATE TABLE public.checked (
    sold_on date,
    revenue numeric
);
ALTER TABLE ONLY public.checked REPLICA IDENTITY FULL;
ALTER TABLE public.checked OWNER TO postgres;
CREATE TABLE public.clicks_daily (
    day date,
    n bigint
);
ALTER TABLE ONLY public.clicks_daily REPLICA IDENTITY FULL;
ALTER TABLE public.clicks_daily OWNER TO postgres;
CREATE TABLE public.customer_news (
    id integer,
    tier text,
    since date
);
ALTER TABLE public.customer_news OWNER TO postgres;
ALTER TABLE public.customers ALTER COLUMN sk ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.customers_sk_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.fees (
    seen_on date,
    fees bigint
);
ALTER TABLE ONLY public.fees REPLICA IDENTITY FULL;
ALTER TABLE public.fees OWNER TO postgres;
CREATE TABLE public.monthly (
    month date,
    revenue numeric
);
ALTER TABLE ONLY public.monthly REPLICA IDENTITY FULL;
ALTER TABLE public.monthly OWNER TO postgres;
CREATE VIEW public.own_status AS
 SELECT marts.mart,
    marts.state
   FROM late_arrival.marts;
ALTER TABLE public.own_status OWNER TO postgres;
CREATE TABLE public.price_list (
    id integer,
    price integer
);
ALTER TABLE public.price_list OWNER TO postgres;
CREATE TABLE public.prices (
    id integer NOT NULL,
    price integer
);
ALTER TABLE public.prices OWNER TO postgres;
CREATE TABLE public.sales_early (
    sold_on date,
    store integer,
    amount numeric(12,2),
    note jsonb
);
ALTER TABLE public.sales_early OWNER TO postgres;
CREATE TABLE public.sales_other (
    sold_on date,
    store integer,
    amount numeric(12,2),
    note jsonb
);
ALTER TABLE public.sales_other OWNER TO postgres;
CREATE TABLE public.shown (
    query text COLLATE pg_catalog."C",
    rows text[] COLLATE pg_catalog."C"
);
ALTER TABLE public.shown OWNER TO postgres;
CREATE TABLE public.visits (
    id integer NOT NULL,
    seen_on date,
    fee integer
);
ALTER TABLE public.visits OWNER TO postgres;
ALTER TABLE ONLY public.sales ATTACH PARTITION public.sales_early FOR VALUES FROM (MINVALUE) TO ('2024-03-01');
ALTER TABLE ONLY public.sales ATTACH PARTITION public.sales_other DEFAULT;
COPY late_arrival_internal.alert (alert_id, raised_at, kind, table_id, business_date, row_count, message) FROM stdin;
1	2026-12-25 21:10:39.39632+00	held	4	2024-03-12	1	a change to 2024-03-12 in mart "daily" is held, because the date is closed
2	2026-12-25 21:10:39.406456+00	held	4	2024-02-10	1	a change to 2024-02-10 in mart "daily" is held, because the date is closed
3	2026-12-25 21:10:39.427124+00	retired	7	2024-01-15	\N	a difference on 2024-01-15 is left out of mart "checked", because the date is retired
\.
COPY late_arrival_internal.arrival (source_id, business_date, arrival_date, class, row_count) FROM stdin;
9	2024-01-01	2026-12-25	late	250
9	2024-01-02	2026-12-25	late	250
\.
COPY late_arrival_internal.capped (source_id, batch_id) FROM stdin;
9	1014
\.
COPY late_arrival_internal.cause (run_id, mart_id, business_date, kind, source_id, written_by, row_count, rows_changed, was_published) FROM stdin;
8	4	2024-03-12	late	1	postgres	1	1	t
11	5	2024-03-01	late	4	postgres	1	1	t
14	8	2024-02-10	late	1	postgres	1	1	t
14	8	2024-03-12	late	1	postgres	1	1	t
16	10	2024-01-01	late	9	postgres	250	1	f
16	10	2024-01-02	late	9	postgres	250	1	f
\.
COPY late_arrival_internal.checked_total (mart_id, business_date, scope, expected, actual, matches) FROM stdin;
7	2024-02-10	{}	{"revenue": 80}	{"revenue": 100.00}	f
7	2024-03-12	{}	{"revenue": 160}	{"revenue": 154.00}	f
\.
COPY late_arrival_internal.claimant (consumer_id, source_id, name, owner_name, given, given_undated) FROM stdin;
11	1	own_model	analyst	{[2024-02-10,2024-02-11),[2024-03-12,2024-03-13)}	t
\.
COPY late_arrival_internal.consumer (consumer_id, acknowledged, last_run_at, failures, retry_at, last_error) FROM stdin;
5	{[2,3),[10,11)}	2026-12-25 21:10:39.407765+00	0	\N	\N
10	{[15,16),[17,18),[19,20),[21,22),[23,24),[25,26),[27,28),[29,30),[31,32),[33,34),[35,36),[37,38),[39,40),[41,42),[43,44),[45,46),[47,48),[49,50),[51,52),[53,54),[55,56),[57,58),[59,60),[61,62),[63,64),[65,66),[67,68),[69,70),[71,72),[73,74),[75,76),[77,78),[79,80),[81,82),[83,84),[85,86),[87,88),[89,90),[91,92),[93,94),[95,96),[97,98),[99,100),[101,102),[103,104),[105,106),[107,108),[109,110),[111,112),[113,114),[115,116),[117,118),[119,120),[121,122),[123,124),[125,126),[127,128),[129,130),[131,132),[133,134),[135,136),[137,138),[139,140),[141,142),[143,144),[145,146),[147,148),[149,150),[151,152),[153,154),[155,156),[157,158),[159,160),[161,162),[163,164),[165,166),[167,168),[169,170),[171,172),[173,174),[175,176),[177,178),[179,180),[181,182),[183,184),[185,186),[187,188),[189,190),[191,192),[193,194),[195,196),[197,198),[199,200),[201,202),[203,204),[205,206),[207,208),[209,210),[211,212),[213,214),[215,216),[217,218),[219,220),[221,222),[223,224),[225,226),[227,228),[229,230),[231,232),[233,234),[235,236),[237,238),[239,240),[241,242),[243,244),[245,246),[247,248),[249,250),[251,252),[253,254),[255,256),[257,258),[259,260),[261,262),[263,264),[265,266),[267,268),[269,270),[271,272),[273,274),[275,276),[277,278),[279,280),[281,282),[283,284),[285,286),[287,288),[289,290),[291,292),[293,294),[295,296),[297,298),[299,300),[301,302),[303,304),[305,306),[307,308),[309,310),[311,312),[313,314),[315,316),[317,318),[319,320),[321,322),[323,324),[325,326),[327,328),[329,330),[331,332),[333,334),[335,336),[337,338),[339,340),[341,342),[343,344),[345,346),[347,348),[349,350),[351,352),[353,354),[355,356),[357,358),[359,360),[361,362),[363,364),[365,366),[367,368),[369,370),[371,372),[373,374),[375,376),[377,378),[379,380),[381,382),[383,384),[385,386),[387,388),[389,390),[391,392),[393,394),[395,396),[397,398),[399,400),[401,402),[403,404),[405,406),[407,408),[409,410),[411,412),[413,414),[415,416),[417,418),[419,420),[421,422),[423,424),[425,426),[427,428),[429,430),[431,432),[433,434),[435,436),[437,438),[439,440),[441,442),[443,444),[445,446),[447,448),[449,450),[451,452),[453,454),[455,456),[457,458),[459,460),[461,462),[463,464),[465,466),[467,468),[469,470),[471,472),[473,474),[475,476),[477,478),[479,480),[481,482),[483,484),[485,486),[487,488),[489,490),[491,492),[493,494),[495,496),[497,498),[499,500),[501,502),[503,504),[505,506),[507,508),[509,510),[511,512),[513,514),[515,516),[517,518),[519,520),[521,522),[523,524),[525,526),[527,528),[529,530),[531,532),[533,534),[535,536),[537,538),[539,540),[541,542),[543,544),[545,546),[547,548),[549,550),[551,552),[553,554),[555,556),[557,558),[559,560),[561,562),[563,564),[565,566),[567,568),[569,570),[571,572),[573,574),[575,576),[577,578),[579,580),[581,582),[583,584),[585,586),[587,588),[589,590),[591,592),[593,594),[595,596),[597,598),[599,600),[601,602),[603,604),[605,606),[607,608),[609,610),[611,612),[613,614),[615,616),[617,618),[619,620),[621,622),[623,624),[625,626),[627,628),[629,630),[631,632),[633,634),[635,636),[637,638),[639,640),[641,642),[643,644),[645,646),[647,648),[649,650),[651,652),[653,654),[655,656),[657,658),[659,660),[661,662),[663,664),[665,666),[667,668),[669,670),[671,672),[673,674),[675,676),[677,678),[679,680),[681,682),[683,684),[685,686),[687,688),[689,690),[691,692),[693,694),[695,696),[697,698),[699,700),[701,702),[703,704),[705,706),[707,708),[709,710),[711,712),[713,714),[715,716),[717,718),[719,720),[721,722),[723,724),[725,726),[727,728),[729,730),[731,732),[733,734),[735,736),[737,738),[739,740),[741,742),[743,744),[745,746),[747,748),[749,750),[751,752),[753,754),[755,756),[757,758),[759,760),[761,762),[763,764),[765,766),[767,768),[769,770),[771,772),[773,774),[775,776),[777,778),[779,780),[781,782),[783,784),[785,786),[787,788),[789,790),[791,792),[793,794),[795,796),[797,798),[799,800),[801,802),[803,804),[805,806),[807,808),[809,810),[811,812),[813,814),[815,816),[817,818),[819,820),[821,822),[823,824),[825,826),[827,828),[829,830),[831,832),[833,834),[835,836),[837,838),[839,840),[841,842),[843,844),[845,846),[847,848),[849,850),[851,852),[853,854),[855,856),[857,858),[859,860),[861,862),[863,864),[865,866),[867,868),[869,870),[871,872),[873,874),[875,876),[877,878),[879,880),[881,882),[883,884),[885,886),[887,888),[889,890),[891,892),[893,894),[895,896),[897,898),[899,900),[901,902),[903,904),[905,906),[907,908),[909,910),[911,912),[913,914),[915,916),[917,918),[919,920),[921,922),[923,924),[925,926),[927,928),[929,930),[931,932),[933,934),[935,936),[937,938),[939,940),[941,942),[943,944),[945,946),[947,948),[949,950),[951,952),[953,954),[955,956),[957,958),[959,960),[961,962),[963,964),[965,966),[967,968),[969,970),[971,972),[973,974),[975,976),[977,978),[979,980),[981,982),[983,984),[985,986),[987,988),[989,990),[991,992),[993,994),[995,996),[997,998),[999,1000),[1001,1002),[1003,1004),[1005,1006),[1007,1008),[1009,1010),[1011,1012),[1013,1014),[1015,1016)}	2026-12-25 21:10:39.468029+00	0	\N	\N
11	{[9,10),[12,13),[14,15)}	2026-12-25 21:10:39.491234+00	0	\N	\N
14	{[1016,1017),[1018,1019),[1020,1021),[1022,1025)}	2026-12-25 21:10:39.525048+00	0	\N	\N
18	{[1026,1028)}	2026-12-25 21:10:39.554358+00	0	\N	\N
20	{[1028,1029)}	2026-12-25 21:10:39.572699+00	0	\N	\N
4	{[1,2),[9,10),[12,13),[14,15)}	2026-12-25 21:10:39.582694+00	0	\N	\N
6	{[3,4),[9,10),[12,13),[14,15)}	2026-12-25 21:10:39.586535+00	0	\N	\N
7	{[4,5),[6,8),[9,10),[12,13),[14,15)}	2026-12-25 21:10:39.588677+00	0	\N	\N
\.
COPY late_arrival_internal.date_state (mart_id, business_date, hold, is_unpublished, is_complete) FROM stdin;
4	2024-02-10	closed	f	f
7	2024-02-10	\N	t	f
7	2024-03-12	\N	t	f
\.
COPY late_arrival_internal.deferred_cause (mart_id, business_date, kind, source_id, written_by, row_count) FROM stdin;
4	2024-02-10	late	1	postgres	1
7	2024-02-10	definition	7	postgres	0
7	2024-02-10	late	1	postgres	1
7	2024-03-12	definition	7	postgres	0
7	2024-03-12	late	1	postgres	1
\.
COPY late_arrival_internal.dimension (dimension_id, natural_key, surrogate_key, inferred, unknown, valid_from, valid_to, is_current, overwrite) FROM stdin;
13	{id}	sk	is_inferred	{}	valid_from	valid_to	\N	{}
\.
COPY late_arrival_internal.expectation (mart_id, business_date, scope, totals, tolerance) FROM stdin;
7	2024-02-10	{}	{"revenue": 80}	{}
7	2024-03-12	{}	{"revenue": 160}	{}
\.
COPY late_arrival_internal.feed (feed, target_id, origin_schema, origin_name, declared_schema, declared_name, modified_at, voided, key, columns, overlap, time_zone, every, watermark, last_run_at, last_run_by, records_loaded, untimed_rows, failures, retry_at, last_error) FROM stdin;
visit_feed	15	public	origin	public	origin	changed_at	\N	{id}	{id,seen_on,fee}	00:05:00	UTC	\N	2024-03-02 10:00:00+00	2026-12-25 21:10:39.540954+00	postgres	2	0	0	\N	\N
\.
COPY late_arrival_internal.held_row (mart_id, business_date, grain, published, actual, impact) FROM stdin;
4	2024-02-10	{"store": 1, "sold_on": "2024-02-10"}	{"n": 1, "revenue": 80.00}	{"n": 2, "revenue": 100.00}	{"n": 1, "revenue": 20.00}
\.
COPY late_arrival_internal.inferred_member (dimension_id, natural_key, inferred_at, resolved_at) FROM stdin;
13	{"id": 2}	2026-12-25 21:10:39.516602+00	\N
\.
COPY late_arrival_internal.journal (mark_id, source_id, consumer_id, first_day, last_day, row_count, first_written_at, last_written_at, arrival_date, kind, written_by, via_id, batch_id) FROM stdin;
1	4	4	-infinity	infinity	0	2026-12-25 21:10:39.345175+00	2026-12-25 21:10:39.345175+00	\N	definition	postgres	\N	\N
2	5	5	-infinity	infinity	0	2026-12-25 21:10:39.359946+00	2026-12-25 21:10:39.359946+00	\N	definition	postgres	\N	\N
3	6	6	-infinity	infinity	0	2026-12-25 21:10:39.367508+00	2026-12-25 21:10:39.367508+00	\N	definition	postgres	\N	\N
4	7	7	-infinity	infinity	0	2026-12-25 21:10:39.3742+00	2026-12-25 21:10:39.3742+00	\N	definition	postgres	\N	\N
5	8	8	-infinity	infinity	0	2026-12-25 21:10:39.382518+00	2026-12-25 21:10:39.382518+00	\N	definition	postgres	\N	\N
6	7	7	2024-02-10	2024-02-10	0	2026-12-25 21:10:39.387594+00	2026-12-25 21:10:39.387594+00	\N	recheck	postgres	\N	\N
7	7	7	2024-03-12	2024-03-12	0	2026-12-25 21:10:39.388133+00	2026-12-25 21:10:39.388133+00	\N	recheck	postgres	\N	\N
9	1	\N	2024-03-12	2024-03-12	1	2026-12-25 21:10:39.391668+00	2026-12-25 21:10:39.391668+00	2026-12-25	late	postgres	\N	8
10	4	\N	2024-03-12	2024-03-12	1	2026-12-25 21:10:39.400252+00	2026-12-25 21:10:39.400252+00	\N	late	postgres	\N	\N
12	1	\N	2024-02-10	2024-02-10	1	2026-12-25 21:10:39.402367+00	2026-12-25 21:10:39.402367+00	2026-12-25	late	postgres	\N	11
14	1	\N	2024-01-15	2024-01-15	1	2026-12-25 21:10:39.428022+00	2026-12-25 21:10:39.428022+00	2026-12-25	deleted	postgres	\N	13
1016	13	\N	-infinity	infinity	0	2026-12-25 21:10:39.501227+00	2026-12-25 21:10:39.501227+00	\N	dimension	postgres	\N	\N
1018	13	\N	-infinity	infinity	2	2026-12-25 21:10:39.513068+00	2026-12-25 21:10:39.513068+00	\N	dimension	postgres	\N	1017
1020	13	\N	-infinity	infinity	1	2026-12-25 21:10:39.51687+00	2026-12-25 21:10:39.51687+00	\N	dimension	postgres	\N	1019
1022	12	\N	2024-02-01	2024-02-01	2	2026-12-25 21:10:39.517121+00	2026-12-25 21:10:39.517121+00	2026-12-25	late	postgres	\N	1021
1023	12	\N	2023-07-01	2023-07-01	1	2026-12-25 21:10:39.517121+00	2026-12-25 21:10:39.517121+00	2026-12-25	late	postgres	\N	1021
1024	14	14	-infinity	infinity	0	2026-12-25 21:10:39.522546+00	2026-12-25 21:10:39.522546+00	\N	definition	postgres	\N	\N
1026	18	18	-infinity	infinity	0	2026-12-25 21:10:39.552003+00	2026-12-25 21:10:39.552003+00	\N	definition	postgres	\N	\N
1027	17	18	-infinity	infinity	0	2026-12-25 21:10:39.553278+00	2026-12-25 21:10:39.553278+00	\N	recheck	postgres	\N	\N
1028	20	20	-infinity	infinity	0	2026-12-25 21:10:39.569837+00	2026-12-25 21:10:39.569837+00	\N	definition	postgres	\N	\N
1030	1	\N	2024-03-12	2024-03-12	1	2026-12-25 21:10:39.597941+00	2026-12-25 21:10:39.597941+00	2026-12-25	late	postgres	\N	1029
1032	13	\N	-infinity	infinity	1	2026-12-25 21:10:39.598391+00	2026-12-25 21:10:39.598391+00	\N	dimension	postgres	\N	1031
\.
COPY late_arrival_internal.known_table (table_id, schema_name, table_name, dropped, declared_schema, declared_name, owner_name) FROM stdin;
1	public	sales	f	public	sales	postgres
2	public	sales_early	f	\N	\N	postgres
3	public	sales_other	f	\N	\N	postgres
4	public	daily	f	public	daily	postgres
5	public	monthly	f	public	monthly	postgres
6	public	aged	f	public	aged	postgres
7	public	checked	f	public	checked	postgres
8	public	dropped	t	public	dropped	postgres
9	public	clicks	f	public	clicks	postgres
10	public	clicks_daily	f	public	clicks_daily	postgres
12	public	orders	f	public	orders	postgres
13	public	customers	f	public	customers	postgres
14	public	by_tier	f	public	by_tier	postgres
15	public	visits	f	public	visits	postgres
16	public	prices	f	public	prices	postgres
17	public	polled	f	public	polled	postgres
18	public	fees	f	public	fees	postgres
19	public	gifts	f	public	gifts	postgres
20	public	by_segment	f	public	by_segment	postgres
21	public	members	f	public	members	postgres
\.
COPY late_arrival_internal.late_batch (source_id, batch_id, processed_at, written_by, row_count, columns, changes) FROM stdin;
1	8	2026-12-25 21:10:39.391535+00	postgres	1	4\tsold_on\tdate\tstore\tint4\tamount\tnumeric\tnote\tnested\t	late\t8837\t9855\t851548239391370\t1\t8837\t1\t4.00\t{"till": 4}\t
1	11	2026-12-25 21:10:39.402355+00	postgres	1	4\tsold_on\tdate\tstore\tint4\tamount\tnumeric\tnote\tnested\t	late\t8806\t9855\t851548239402294\t1\t8806\t1\t20.00\tnull\t
1	13	2026-12-25 21:10:39.428008+00	postgres	1	4\tsold_on\tdate\tstore\tint4\tamount\tnumeric\tnote\tnested\t	deleted\t8780\t9855\t851548239427931\t1\t8780\t1\t5.00\tnull\t
9	1006	2026-12-25 21:10:39.463097+00	postgres	1	2\tday\tdate\tid\tint4\t	late\t8766\t9855\t851548239463083\t1\t8766\t496\t
9	1008	2026-12-25 21:10:39.463141+00	postgres	1	2\tday\tdate\tid\tint4\t	late\t8767\t9855\t851548239463127\t1\t8767\t497\t
9	1010	2026-12-25 21:10:39.463185+00	postgres	1	2\tday\tdate\tid\tint4\t	late\t8766\t9855\t851548239463171\t1\t8766\t498\t
9	1012	2026-12-25 21:10:39.463235+00	postgres	1	2\tday\tdate\tid\tint4\t	late\t8767\t9855\t851548239463220\t1\t8767\t499\t
9	1014	2026-12-25 21:10:39.463279+00	postgres	1	2\tday\tdate\tid\tint4\t	late\t8766\t9855\t851548239463265\t1\t8766\t500\t
12	1021	2026-12-25 21:10:39.517104+00	postgres	3	4\tordered_on\tdate\tid\tint4\tsk\tint4\tamount\tint4\t	late\t8582\t9855\t851548239515783\t1\t8582\t1\t1\t10\tlate\t8797\t9855\t851548239515783\t1\t8797\t1\t2\t20\tlate\t8797\t9855\t851548239515783\t1\t8797\t2\t3\t40\t
1	1029	2026-12-25 21:10:39.597923+00	postgres	1	4\tsold_on\tdate\tstore\tint4\tamount\tnumeric\tnote\tnested\t	late\t8837\t9855\t851548239597823\t1\t8837\t2\t6.00\tnull\t
\.
COPY late_arrival_internal.link (source_id, dimension_id, natural_key, surrogate_key) FROM stdin;
12	13	{id}	sk
\.
COPY late_arrival_internal.load_target (target_id, snapshot_taken_at) FROM stdin;
15	\N
16	2024-03-01 00:00:00+00
\.
COPY late_arrival_internal.mart (mart_id, query, date_column, grain, every, refreshed_column, time_zone) FROM stdin;
4	SELECT sold_on,\n    store,\n    sum(amount) AS revenue,\n    count(*) AS n\n   FROM public.sales\n  GROUP BY sold_on, store	sold_on	{sold_on,store}	\N	refreshed_at	UTC
5	SELECT (date_trunc('month'::text, (sold_on)::timestamp without time zone))::date AS month,\n    sum(revenue) AS revenue\n   FROM public.daily\n  GROUP BY ((date_trunc('month'::text, (sold_on)::timestamp without time zone))::date)	month	{month}	\N	\N	UTC
6	SELECT sold_on,\n    max(amount) AS largest\n   FROM public.sales\n  GROUP BY sold_on	sold_on	{sold_on}	\N	\N	UTC
7	SELECT sold_on,\n    sum(amount) AS revenue\n   FROM public.sales\n  GROUP BY sold_on	sold_on	{sold_on}	\N	\N	UTC
10	SELECT day,\n    count(*) AS n\n   FROM public.clicks\n  GROUP BY day	day	{day}	\N	\N	UTC
14	SELECT orders.ordered_on,\n    customers.tier,\n    sum(orders.amount) AS revenue\n   FROM (public.orders\n     JOIN public.customers USING (sk))\n  GROUP BY orders.ordered_on, customers.tier	ordered_on	{ordered_on,tier}	\N	\N	UTC
18	SELECT seen_on,\n    sum(fee) AS fees\n   FROM public.polled\n  GROUP BY seen_on	seen_on	{seen_on}	\N	\N	UTC
20	SELECT gifts.given_on,\n    members.segment,\n    sum(gifts.amount) AS revenue\n   FROM (public.gifts\n     JOIN public.members USING (email))\n  GROUP BY gifts.given_on, members.segment	given_on	{given_on,segment}	\N	\N	UTC
\.
COPY late_arrival_internal.member_change (batch_id, dimension_id, changed_columns, members) FROM stdin;
1017	13	\N	[{"id": 1, "sk": 1}, {"id": 1, "sk": 2}]
1019	13	\N	[{"id": 2, "sk": 3}]
1031	13	{tier}	[{"id": 1, "sk": 2}]
\.
COPY late_arrival_internal.partition (root_id, partition_id, first_day, last_day, has_undated) FROM stdin;
1	2	-infinity	2024-02-29	t
1	3	-infinity	infinity	t
\.
COPY late_arrival_internal.policy (mart_id, horizon, past_horizon, publish, expected_scopes, declared_close, closed_through, aged_through, reopened_from, reopened_on) FROM stdin;
5	\N	hold	always	1	\N	-infinity	-infinity	{}	{}
6	5	hold	always	1	\N	-infinity	-infinity	{}	{}
7	\N	hold	when_complete	1	\N	-infinity	-infinity	{}	{}
4	\N	hold	always	1	\N	2024-02-29	-infinity	{2024-03-01}	{2026-12-25}
8	\N	hold	always	1	\N	-infinity	-infinity	{}	{}
10	\N	hold	always	1	\N	-infinity	-infinity	{}	{}
14	\N	hold	always	1	\N	-infinity	-infinity	{}	{}
18	\N	hold	always	1	\N	-infinity	-infinity	{}	{}
20	\N	hold	always	1	\N	-infinity	-infinity	{}	{}
\.
COPY late_arrival_internal.restatement (audit_id, run_id, recorded_at, mart_id, business_date, change, grain, before, after, impact) FROM stdin;
1	8	2026-12-25 21:10:39.39745+00	4	2024-03-12	update	{"store": 1, "sold_on": "2024-03-12"}	{"n": 1, "revenue": 100.00}	{"n": 2, "revenue": 104.00}	{"n": 1, "revenue": 4.00}
2	11	2026-12-25 21:10:39.407765+00	5	2024-03-01	update	{"month": "2024-03-01"}	{"revenue": 150.00}	{"revenue": 154.00}	{"revenue": 4.00}
3	14	2026-12-25 21:10:39.416282+00	8	2024-02-10	update	{"sold_on": "2024-02-10"}	{"n": 1}	{"n": 2}	{"n": 1}
4	14	2026-12-25 21:10:39.416282+00	8	2024-03-12	update	{"sold_on": "2024-03-12"}	{"n": 2}	{"n": 3}	{"n": 1}
5	16	2026-12-25 21:10:39.468029+00	10	2024-01-01	insert	{"day": "2024-01-01"}	\N	{"n": 250}	{"n": 250}
6	16	2026-12-25 21:10:39.468029+00	10	2024-01-02	insert	{"day": "2024-01-02"}	\N	{"n": 250}	{"n": 250}
\.
COPY late_arrival_internal.retention (source_id, retired_before) FROM stdin;
1	2024-02-01
\.
COPY late_arrival_internal.row_version (target_id, key, version) FROM stdin;
15	(1)	2024-03-01 10:00:00+00
15	(2)	2024-03-02 10:00:00+00
\.
COPY late_arrival_internal.run (run_id, mart_id, started_at, finished_at, run_by, reason, method, dates, inserted, updated, deleted, action, from_date, to_date) FROM stdin;
1	4	2026-12-25 21:10:39.349935+00	2026-12-25 21:10:39.353955+00	postgres	create_mart	rebuild	4	5	0	0	fill	\N	\N
2	5	2026-12-25 21:10:39.362145+00	2026-12-25 21:10:39.363428+00	postgres	create_mart	rebuild	4	4	0	0	fill	\N	\N
3	6	2026-12-25 21:10:39.368774+00	2026-12-25 21:10:39.370283+00	postgres	create_mart	rebuild	4	4	0	0	fill	\N	\N
4	7	2026-12-25 21:10:39.37565+00	2026-12-25 21:10:39.377025+00	postgres	create_mart	rebuild	4	1	0	0	fill	\N	\N
5	8	2026-12-25 21:10:39.383813+00	2026-12-25 21:10:39.385217+00	postgres	create_mart	rebuild	4	4	0	0	fill	\N	\N
6	4	2026-12-25 21:10:39.39047+00	2026-12-25 21:10:39.39054+00	postgres	first quarter	none	0	0	0	0	close	\N	2024-03-31
7	4	2026-12-25 21:10:39.393252+00	2026-12-25 21:10:39.395446+00	postgres	before release	delta	1	0	0	0	reconcile	\N	\N
8	4	2026-12-25 21:10:39.39745+00	2026-12-25 21:10:39.399745+00	postgres	till 4 was offline	rebuild	1	0	1	0	release	2024-03-01	2024-03-31
9	4	2026-12-25 21:10:39.401622+00	2026-12-25 21:10:39.401684+00	postgres	recount	none	0	0	0	0	reopen	2024-03-01	\N
10	4	2026-12-25 21:10:39.404715+00	2026-12-25 21:10:39.406081+00	postgres	\N	delta	1	0	0	0	reconcile	\N	\N
11	5	2026-12-25 21:10:39.407765+00	2026-12-25 21:10:39.409013+00	postgres	\N	rebuild	1	0	1	0	reconcile	\N	\N
12	6	2026-12-25 21:10:39.410348+00	2026-12-25 21:10:39.411756+00	postgres	\N	delta	2	0	0	0	reconcile	\N	\N
13	7	2026-12-25 21:10:39.412962+00	2026-12-25 21:10:39.414283+00	postgres	\N	rebuild	2	0	0	0	reconcile	\N	\N
14	8	2026-12-25 21:10:39.416282+00	2026-12-25 21:10:39.41805+00	postgres	\N	delta	2	0	2	0	reconcile	\N	\N
15	10	2026-12-25 21:10:39.434181+00	2026-12-25 21:10:39.435051+00	postgres	create_mart	rebuild	0	0	0	0	fill	\N	\N
16	10	2026-12-25 21:10:39.468029+00	2026-12-25 21:10:39.478299+00	postgres	\N	delta	2	2	0	0	reconcile	\N	\N
17	14	2026-12-25 21:10:39.525048+00	2026-12-25 21:10:39.527551+00	postgres	create_mart	rebuild	2	3	0	0	fill	\N	\N
18	18	2026-12-25 21:10:39.554358+00	2026-12-25 21:10:39.555685+00	postgres	create_mart	rebuild	2	2	0	0	fill	\N	\N
19	20	2026-12-25 21:10:39.572699+00	2026-12-25 21:10:39.575241+00	postgres	create_mart	rebuild	1	1	0	0	fill	\N	\N
20	4	2026-12-25 21:10:39.582694+00	2026-12-25 21:10:39.583277+00	postgres	\N	none	0	0	0	0	reconcile	\N	\N
21	6	2026-12-25 21:10:39.586535+00	2026-12-25 21:10:39.587058+00	postgres	\N	none	0	0	0	0	reconcile	\N	\N
22	7	2026-12-25 21:10:39.588677+00	2026-12-25 21:10:39.589186+00	postgres	\N	none	0	0	0	0	reconcile	\N	\N
\.
COPY late_arrival_internal.seen (source_id, consumer_id, slice, business_date, arrival_date, kind, row_count, hash) FROM stdin;
17	18	2024-03-02 10:00:00+00	2024-03-02	2024-03-02	on_time	1	5874771571023418796
17	0	2024-03-02 10:00:00+00	2024-03-02	2024-03-02	on_time	1	5874771571023418796
\.
COPY late_arrival_internal.sighting (dimension_id, natural_key, effective_at, is_deleted) FROM stdin;
13	{"id": 1}	2023-06-01 00:00:00+00	f
\.
COPY late_arrival_internal.source (source_id, business_date, arrived_at, modified_at, late_after, time_zone, class_column, lag_column, overlap, full_scan_every) FROM stdin;
1	sold_on	\N	\N	2	UTC	\N	\N	\N	\N
9	day	\N	\N	2	UTC	\N	\N	\N	\N
12	ordered_on	\N	\N	2	UTC	\N	\N	\N	\N
13	\N	\N	\N	0	UTC	\N	\N	\N	\N
17	seen_on	\N	changed_at	2	UTC	\N	\N	300000000	\N
19	given_on	\N	\N	2	UTC	\N	\N	\N	\N
21	\N	\N	\N	0	UTC	\N	\N	\N	\N
\.
COPY late_arrival_internal.subscription (consumer_id, source_id) FROM stdin;
4	1
5	4
6	1
7	1
10	9
11	1
14	12
14	13
18	17
20	19
20	21
\.
COPY late_arrival_internal.subtotal (mart_id, business_date, groups) FROM stdin;
4	\N	\\N\t1\t1\t1\t7.00\t
4	2024-01-15	8780\t1\t1\t1\t5.00\t
6	\N	\\N\t1\t7.00\t
6	2024-01-15	8780\t1\t5.00\t
7	\N	\\N\t1\t1\t7.00\t
7	2024-01-15	8780\t1\t1\t5.00\t
4	2024-03-12	8837\t1\t2\t2\t104.00\t8837\t2\t1\t1\t50.00\t
4	2024-02-10	8806\t1\t2\t2\t100.00\t
6	2024-02-10	8806\t2\t80.00\t
6	2024-03-12	8837\t3\t100.00\t
7	2024-02-10	8806\t2\t2\t100.00\t
7	2024-03-12	8837\t3\t3\t154.00\t
10	2024-01-01	8766\t250\t
10	2024-01-02	8767\t250\t
14	2023-07-01	8582\tbronze\t1\t1\t10\t
14	2024-02-01	8797\tgold\t1\t1\t20\t8797\tUnknown\t1\t1\t40\t
\.
COPY late_arrival_internal.subtotal_layout (mart_id, layout) FROM stdin;
4	key date, key int4, count int8, count int8, sum numeric
6	key date, count int8, extreme numeric
7	key date, count int8, count int8, sum numeric
10	key date, count int8
14	key date, key text, count int8, count int8, sum int8
\.
COPY late_arrival_internal.tidied (source_id, rounds) FROM stdin;
9	1
10	1
\.
COPY late_arrival_internal.watermark (source_id, consumer_id, watermark, scanned_at) FROM stdin;
17	18	2024-03-02 10:00:00+00	2026-12-25 21:10:39.553607+00
17	0	2024-03-02 10:00:00+00	2026-12-25 21:10:39.548819+00
\.
COPY public.aged (sold_on, largest) FROM stdin;
2024-01-15	5.00
2024-02-10	80.00
2024-03-12	100.00
\N	7.00
\.
COPY public.by_segment (given_on, segment, revenue) FROM stdin;
2024-03-12	retail	150
\.
COPY public.by_tier (ordered_on, tier, revenue) FROM stdin;
2023-07-01	bronze	10
2024-02-01	Unknown	40
2024-02-01	gold	20
\.
COPY public.checked (sold_on, revenue) FROM stdin;
\N	7.00
\.
COPY public.clicks (day, id) FROM stdin;
2024-01-02	1
2024-01-01	2
2024-01-02	3
2024-01-01	4
2024-01-02	5
2024-01-01	6
2024-01-02	7
2024-01-01	8
2024-01-02	9
2024-01-01	10
2024-01-02	11
2024-01-01	12
2024-01-02	13
2024-01-01	14
2024-01-02	15
2024-01-01	16
2024-01-02	17
2024-01-01	18
2024-01-02	19
2024-01-01	20
2024-01-02	21
2024-01-01	22
2024-01-02	23
2024-01-01	24
2024-01-02	25
2024-01-01	26
2024-01-02	27
2024-01-01	28
2024-01-02	29
2024-01-01	30
2024-01-02	31
2024-01-01	32
2024-01-02	33
2024-01-01	34
2024-01-02	35
2024-01-01	36
2024-01-02	37
2024-01-01	38
2024-01-02	39
2024-01-01	40
2024-01-02	41
2024-01-01	42
2024-01-02	43
2024-01-01	44
2024-01-02	45
2024-01-01	46
2024-01-02	47
2024-01-01	48
2024-01-02	49
2024-01-01	50
2024-01-02	51
2024-01-01	52
2024-01-02	53
2024-01-01	54
2024-01-02	55
2024-01-01	56
2024-01-02	57
2024-01-01	58
2024-01-02	59
2024-01-01	60
2024-01-02	61
2024-01-01	62
2024-01-02	63
2024-01-01	64
2024-01-02	65
2024-01-01	66
2024-01-02	67
2024-01-01	68
2024-01-02	69
2024-01-01	70
2024-01-02	71
2024-01-01	72
2024-01-02	73
2024-01-01	74
2024-01-02	75
2024-01-01	76
2024-01-02	77
2024-01-01	78
2024-01-02	79
2024-01-01	80
2024-01-02	81
2024-01-01	82
2024-01-02	83
2024-01-01	84
2024-01-02	85
2024-01-01	86
2024-01-02	87
2024-01-01	88
2024-01-02	89
2024-01-01	90
2024-01-02	91
2024-01-01	92
2024-01-02	93
2024-01-01	94
2024-01-02	95
2024-01-01	96
2024-01-02	97
2024-01-01	98
2024-01-02	99
2024-01-01	100
2024-01-02	101
2024-01-01	102
2024-01-02	103
2024-01-01	104
2024-01-02	105
2024-01-01	106
2024-01-02	107
2024-01-01	108
2024-01-02	109
2024-01-01	110
2024-01-02	111
2024-01-01	112
2024-01-02	113
2024-01-01	114
2024-01-02	115
2024-01-01	116
2024-01-02	117
2024-01-01	118
2024-01-02	119
2024-01-01	120
2024-01-02	121
2024-01-01	122
2024-01-02	123
2024-01-01	124
2024-01-02	125
2024-01-01	126
2024-01-02	127
2024-01-01	128
2024-01-02	129
2024-01-01	130
2024-01-02	131
2024-01-01	132
2024-01-02	133
2024-01-01	134
2024-01-02	135
2024-01-01	136
2024-01-02	137
2024-01-01	138
2024-01-02	139
2024-01-01	140
2024-01-02	141
2024-01-01	142
2024-01-02	143
2024-01-01	144
2024-01-02	145
2024-01-01	146
2024-01-02	147
2024-01-01	148
2024-01-02	149
2024-01-01	150
2024-01-02	151
2024-01-01	152
2024-01-02	153
2024-01-01	154
2024-01-02	155
2024-01-01	156
2024-01-02	157
2024-01-01	158
2024-01-02	159
2024-01-01	160
2024-01-02	161
2024-01-01	162
2024-01-02	163
2024-01-01	164
2024-01-02	165
2024-01-01	166
2024-01-02	167
2024-01-01	168
2024-01-02	169
2024-01-01	170
2024-01-02	171
2024-01-01	172
2024-01-02	173
2024-01-01	174
2024-01-02	175
2024-01-01	176
2024-01-02	177
2024-01-01	178
2024-01-02	179
2024-01-01	180
2024-01-02	181
2024-01-01	182
2024-01-02	183
2024-01-01	184
2024-01-02	185
2024-01-01	186
2024-01-02	187
2024-01-01	188
2024-01-02	189
2024-01-01	190
2024-01-02	191
2024-01-01	192
2024-01-02	193
2024-01-01	194
2024-01-02	195
2024-01-01	196
2024-01-02	197
2024-01-01	198
2024-01-02	199
2024-01-01	200
2024-01-02	201
2024-01-01	202
2024-01-02	203
2024-01-01	204
2024-01-02	205
2024-01-01	206
2024-01-02	207
2024-01-01	208
2024-01-02	209
2024-01-01	210
2024-01-02	211
2024-01-01	212
2024-01-02	213
2024-01-01	214
2024-01-02	215
2024-01-01	216
2024-01-02	217
2024-01-01	218
2024-01-02	219
2024-01-01	220
2024-01-02	221
2024-01-01	222
2024-01-02	223
2024-01-01	224
2024-01-02	225
2024-01-01	226
2024-01-02	227
2024-01-01	228
2024-01-02	229
2024-01-01	230
2024-01-02	231
2024-01-01	232
2024-01-02	233
2024-01-01	234
2024-01-02	235
2024-01-01	236
2024-01-02	237
2024-01-01	238
2024-01-02	239
2024-01-01	240
2024-01-02	241
2024-01-01	242
2024-01-02	243
2024-01-01	244
2024-01-02	245
2024-01-01	246
2024-01-02	247
2024-01-01	248
2024-01-02	249
2024-01-01	250
2024-01-02	251
2024-01-01	252
2024-01-02	253
2024-01-01	254
2024-01-02	255
2024-01-01	256
2024-01-02	257
2024-01-01	258
2024-01-02	259
2024-01-01	260
2024-01-02	261
2024-01-01	262
2024-01-02	263
2024-01-01	264
2024-01-02	265
2024-01-01	266
2024-01-02	267
2024-01-01	268
2024-01-02	269
2024-01-01	270
2024-01-02	271
2024-01-01	272
2024-01-02	273
2024-01-01	274
2024-01-02	275
2024-01-01	276
2024-01-02	277
2024-01-01	278
2024-01-02	279
2024-01-01	280
2024-01-02	281
2024-01-01	282
2024-01-02	283
2024-01-01	284
2024-01-02	285
2024-01-01	286
2024-01-02	287
2024-01-01	288
2024-01-02	289
2024-01-01	290
2024-01-02	291
2024-01-01	292
2024-01-02	293
2024-01-01	294
2024-01-02	295
2024-01-01	296
2024-01-02	297
2024-01-01	298
2024-01-02	299
2024-01-01	300
2024-01-02	301
2024-01-01	302
2024-01-02	303
2024-01-01	304
2024-01-02	305
2024-01-01	306
2024-01-02	307
2024-01-01	308
2024-01-02	309
2024-01-01	310
2024-01-02	311
2024-01-01	312
2024-01-02	313
2024-01-01	314
2024-01-02	315
2024-01-01	316
2024-01-02	317
2024-01-01	318
2024-01-02	319
2024-01-01	320
2024-01-02	321
2024-01-01	322
2024-01-02	323
2024-01-01	324
2024-01-02	325
2024-01-01	326
2024-01-02	327
2024-01-01	328
2024-01-02	329
2024-01-01	330
2024-01-02	331
2024-01-01	332
2024-01-02	333
2024-01-01	334
2024-01-02	335
2024-01-01	336
2024-01-02	337
2024-01-01	338
2024-01-02	339
2024-01-01	340
2024-01-02	341
2024-01-01	342
2024-01-02	343
2024-01-01	344
2024-01-02	345
2024-01-01	346
2024-01-02	347
2024-01-01	348
2024-01-02	349
2024-01-01	350
2024-01-02	351
2024-01-01	352
2024-01-02	353
2024-01-01	354
2024-01-02	355
2024-01-01	356
2024-01-02	357
2024-01-01	358
2024-01-02	359
2024-01-01	360
2024-01-02	361
2024-01-01	362
2024-01-02	363
2024-01-01	364
2024-01-02	365
2024-01-01	366
2024-01-02	367
2024-01-01	368
2024-01-02	369
2024-01-01	370
2024-01-02	371
2024-01-01	372
2024-01-02	373
2024-01-01	374
2024-01-02	375
2024-01-01	376
2024-01-02	377
2024-01-01	378
2024-01-02	379
2024-01-01	380
2024-01-02	381
2024-01-01	382
2024-01-02	383
2024-01-01	384
2024-01-02	385
2024-01-01	386
2024-01-02	387
2024-01-01	388
2024-01-02	389
2024-01-01	390
2024-01-02	391
2024-01-01	392
2024-01-02	393
2024-01-01	394
2024-01-02	395
2024-01-01	396
2024-01-02	397
2024-01-01	398
2024-01-02	399
2024-01-01	400
2024-01-02	401
2024-01-01	402
2024-01-02	403
2024-01-01	404
2024-01-02	405
2024-01-01	406
2024-01-02	407
2024-01-01	408
2024-01-02	409
2024-01-01	410
2024-01-02	411
2024-01-01	412
2024-01-02	413
2024-01-01	414
2024-01-02	415
2024-01-01	416
2024-01-02	417
2024-01-01	418
2024-01-02	419
2024-01-01	420
2024-01-02	421
2024-01-01	422
2024-01-02	423
2024-01-01	424
2024-01-02	425
2024-01-01	426
2024-01-02	427
2024-01-01	428
2024-01-02	429
2024-01-01	430
2024-01-02	431
2024-01-01	432
2024-01-02	433
2024-01-01	434
2024-01-02	435
2024-01-01	436
2024-01-02	437
2024-01-01	438
2024-01-02	439
2024-01-01	440
2024-01-02	441
2024-01-01	442
2024-01-02	443
2024-01-01	444
2024-01-02	445
2024-01-01	446
2024-01-02	447
2024-01-01	448
2024-01-02	449
2024-01-01	450
2024-01-02	451
2024-01-01	452
2024-01-02	453
2024-01-01	454
2024-01-02	455
2024-01-01	456
2024-01-02	457
2024-01-01	458
2024-01-02	459
2024-01-01	460
2024-01-02	461
2024-01-01	462
2024-01-02	463
2024-01-01	464
2024-01-02	465
2024-01-01	466
2024-01-02	467
2024-01-01	468
2024-01-02	469
2024-01-01	470
2024-01-02	471
2024-01-01	472
2024-01-02	473
2024-01-01	474
2024-01-02	475
2024-01-01	476
2024-01-02	477
2024-01-01	478
2024-01-02	479
2024-01-01	480
2024-01-02	481
2024-01-01	482
2024-01-02	483
2024-01-01	484
2024-01-02	485
2024-01-01	486
2024-01-02	487
2024-01-01	488
2024-01-02	489
2024-01-01	490
2024-01-02	491
2024-01-01	492
2024-01-02	493
2024-01-01	494
2024-01-02	495
2024-01-01	496
2024-01-02	497
2024-01-01	498
2024-01-02	499
2024-01-01	500
\.
COPY public.clicks_daily (day, n) FROM stdin;
2024-01-01	250
2024-01-02	250
\.
COPY public.customer_news (id, tier, since) FROM stdin;
1	bronze	2023-01-01
1	bronze	2023-06-01
1	gold	2024-01-01
\.
COPY public.customers (sk, id, tier, valid_from, valid_to, is_inferred) FROM stdin;
1	1	bronze	2023-01-01	2024-01-01	f
3	2	Unknown	-infinity	\N	t
2	1	platinum	2024-01-01	\N	f
\.
COPY public.daily (sold_on, store, revenue, n, refreshed_at) FROM stdin;
2024-01-15	1	5.00	1	2026-12-25 21:10:39.349935+00
2024-02-10	1	80.00	1	2026-12-25 21:10:39.349935+00
2024-03-12	2	50.00	1	2026-12-25 21:10:39.349935+00
\N	1	7.00	1	2026-12-25 21:10:39.349935+00
2024-03-12	1	104.00	2	2026-12-25 21:10:39.39745+00
\.
COPY public.fees (seen_on, fees) FROM stdin;
2024-03-01	30
2024-03-02	60
\.
COPY public.gifts (given_on, email, amount) FROM stdin;
2024-03-12	ann@example.com	100
2024-03-12	Ann@Example.com	50
\.
COPY public.members (email, segment) FROM stdin;
ann@example.com	retail
\.
COPY public.monthly (month, revenue) FROM stdin;
2024-01-01	5.00
2024-02-01	80.00
\N	7.00
2024-03-01	154.00
\.
COPY public.orders (ordered_on, id, sk, amount) FROM stdin;
2023-07-01	1	1	10
2024-02-01	1	2	20
2024-02-01	2	3	40
\.
COPY public.origin (id, seen_on, fee, changed_at) FROM stdin;
1	2024-03-01	30	2024-03-01 10:00:00+00
2	2024-03-02	60	2024-03-02 10:00:00+00
3	2024-03-02	1	2024-03-03 10:00:00+00
\.
COPY public.price_list (id, price) FROM stdin;
1	9
\.
COPY public.prices (id, price) FROM stdin;
1	9
\.
COPY public.sales_early (sold_on, store, amount, note) FROM stdin;
2024-02-10	1	80.00	\N
2024-02-10	1	20.00	\N
\.
COPY public.sales_other (sold_on, store, amount, note) FROM stdin;
2024-03-12	1	100.00	\N
2024-03-12	2	50.00	\N
\N	1	7.00	\N
2024-03-12	1	4.00	{"till": 4}
2024-03-12	2	6.00	\N
\.
COPY public.shown (query, rows) FROM stdin;
SELECT alert_id, raised_at, kind, relation, business_date, row_count, message FROM late_arrival.alerts	{"(1,\\"2026-12-25 21:10:39.39632+00\\",held,daily,2024-03-12,1,\\"a change to 2024-03-12 in mart \\"\\"daily\\"\\" is held, because the date is closed\\")","(2,\\"2026-12-25 21:10:39.406456+00\\",held,daily,2024-02-10,1,\\"a change to 2024-02-10 in mart \\"\\"daily\\"\\" is held, because the date is closed\\")","(3,\\"2026-12-25 21:10:39.427124+00\\",retired,checked,2024-01-15,,\\"a difference on 2024-01-15 is left out of mart \\"\\"checked\\"\\", because the date is retired\\")"}
SELECT source, business_date, arrival_date, lag_days, class, row_count FROM late_arrival.arrival_stats	{"(clicks,2024-01-01,2026-12-25,1089,late,250)","(clicks,2024-01-02,2026-12-25,1088,late,250)","(orders,2023-07-01,2026-12-25,1273,late,1)","(orders,2024-02-01,2026-12-25,1058,late,2)","(sales,2024-01-15,2026-12-25,1075,deleted,1)","(sales,2024-02-10,2026-12-25,1049,late,1)","(sales,2024-03-12,2026-12-25,1018,late,2)"}
SELECT audit_id, run_id, mart, business_date, grain, change, before, after, impact, recorded_at, mart_name, mart_schema FROM late_arrival.audit	{"(1,8,daily,2024-03-12,\\"{\\"\\"store\\"\\": 1, \\"\\"sold_on\\"\\": \\"\\"2024-03-12\\"\\"}\\",update,\\"{\\"\\"n\\"\\": 1, \\"\\"revenue\\"\\": 100.00}\\",\\"{\\"\\"n\\"\\": 2, \\"\\"revenue\\"\\": 104.00}\\",\\"{\\"\\"n\\"\\": 1, \\"\\"revenue\\"\\": 4.00}\\",\\"2026-12-25 21:10:39.39745+00\\",daily,public)","(2,11,monthly,2024-03-01,\\"{\\"\\"month\\"\\": \\"\\"2024-03-01\\"\\"}\\",update,\\"{\\"\\"revenue\\"\\": 150.00}\\",\\"{\\"\\"revenue\\"\\": 154.00}\\",\\"{\\"\\"revenue\\"\\": 4.00}\\",\\"2026-12-25 21:10:39.407765+00\\",monthly,public)","(3,14,,2024-02-10,\\"{\\"\\"sold_on\\"\\": \\"\\"2024-02-10\\"\\"}\\",update,\\"{\\"\\"n\\"\\": 1}\\",\\"{\\"\\"n\\"\\": 2}\\",\\"{\\"\\"n\\"\\": 1}\\",\\"2026-12-25 21:10:39.416282+00\\",dropped,public)","(4,14,,2024-03-12,\\"{\\"\\"sold_on\\"\\": \\"\\"2024-03-12\\"\\"}\\",update,\\"{\\"\\"n\\"\\": 2}\\",\\"{\\"\\"n\\"\\": 3}\\",\\"{\\"\\"n\\"\\": 1}\\",\\"2026-12-25 21:10:39.416282+00\\",dropped,public)","(5,16,clicks_daily,2024-01-01,\\"{\\"\\"day\\"\\": \\"\\"2024-01-01\\"\\"}\\",insert,,\\"{\\"\\"n\\"\\": 250}\\",\\"{\\"\\"n\\"\\": 250}\\",\\"2026-12-25 21:10:39.468029+00\\",clicks_daily,public)","(6,16,clicks_daily,2024-01-02,\\"{\\"\\"day\\"\\": \\"\\"2024-01-02\\"\\"}\\",insert,,\\"{\\"\\"n\\"\\": 250}\\",\\"{\\"\\"n\\"\\": 250}\\",\\"2026-12-25 21:10:39.468029+00\\",clicks_daily,public)"}
SELECT source, consumer, owner, last_claimed_at FROM late_arrival.consumers	{"(sales,own_model,analyst,\\"2026-12-25 21:10:39.491234+00\\")"}
SELECT mart, business_date, scope, expected, actual, matches FROM late_arrival.control_totals	{"(checked,2024-02-10,{},\\"{\\"\\"revenue\\"\\": 80}\\",\\"{\\"\\"revenue\\"\\": 100.00}\\",f)","(checked,2024-03-12,{},\\"{\\"\\"revenue\\"\\": 160}\\",\\"{\\"\\"revenue\\"\\": 160.00}\\",t)"}
SELECT mart, business_date, status, is_pending, is_held, restatements FROM late_arrival.date_status	{"(aged,,provisional,f,f,0)","(aged,2024-01-15,final,f,f,0)","(aged,2024-02-10,final,f,f,0)","(aged,2024-03-12,final,t,f,0)","(by_segment,2024-03-12,provisional,f,f,0)","(by_tier,2023-07-01,provisional,f,f,0)","(by_tier,2024-02-01,provisional,t,f,0)","(checked,,provisional,f,f,0)","(checked,2024-02-10,provisional,f,f,0)","(checked,2024-03-12,complete,t,f,0)","(clicks_daily,2024-01-01,provisional,f,f,0)","(clicks_daily,2024-01-02,provisional,f,f,0)","(daily,,provisional,f,f,0)","(daily,2024-01-15,final,f,f,0)","(daily,2024-02-10,final,f,t,0)","(daily,2024-03-12,provisional,t,f,1)","(fees,2024-03-01,provisional,f,f,0)","(fees,2024-03-02,provisional,f,f,0)","(monthly,,provisional,f,f,0)","(monthly,2024-01-01,provisional,f,f,0)","(monthly,2024-02-01,provisional,f,f,0)","(monthly,2024-03-01,provisional,t,f,1)"}
SELECT dimension, natural_key, surrogate_key, inferred, unknown, valid_from, valid_to, is_current, overwrite FROM late_arrival.dimensions	{"(customers,{id},sk,is_inferred,{},valid_from,valid_to,,{})"}
SELECT mart, business_date, grain, published, actual, impact, held_because FROM late_arrival.held	{"(daily,2024-02-10,\\"{\\"\\"store\\"\\": 1, \\"\\"sold_on\\"\\": \\"\\"2024-02-10\\"\\"}\\",\\"{\\"\\"n\\"\\": 1, \\"\\"revenue\\"\\": 80.00}\\",\\"{\\"\\"n\\"\\": 2, \\"\\"revenue\\"\\": 100.00}\\",\\"{\\"\\"n\\"\\": 1, \\"\\"revenue\\"\\": 20.00}\\",closed)"}
SELECT dimension, natural_key, inferred_at, resolved_at FROM late_arrival.inferred_members	{"(customers,\\"{\\"\\"id\\"\\": 2}\\",\\"2026-12-25 21:10:39.516602+00\\",)"}
SELECT source, lag_days, is_late, row_count, share, cumulative_share FROM late_arrival.lag_distribution	{"(clicks,1088,t,250,0.50000000000000000000,0.50000000000000000000)","(clicks,1089,t,250,0.50000000000000000000,1.00000000000000000000)","(orders,1058,t,2,0.66666666666666666667,0.66666666666666666667)","(orders,1273,t,1,0.33333333333333333333,1.00000000000000000000)","(sales,1018,t,2,0.50000000000000000000,0.50000000000000000000)","(sales,1049,t,1,0.25000000000000000000,0.75000000000000000000)","(sales,1075,t,1,0.25000000000000000000,1.00000000000000000000)"}
SELECT source, arrival_date, row_count, late_count, late_rate FROM late_arrival.late_rate	{"(clicks,2026-12-25,500,500,1.00000000000000000000)","(orders,2026-12-25,3,3,1.00000000000000000000)","(sales,2026-12-25,4,4,1.00000000000000000000)"}
SELECT source, business_date, arrived_at, processed_at, written_by, lag_days, class, old_row, new_row FROM late_arrival.late_rows	{"(clicks,2024-01-01,\\"2026-12-25 21:10:39.463083+00\\",\\"2026-12-25 21:10:39.463097+00\\",postgres,1089,late,,\\"{\\"\\"id\\"\\": 496, \\"\\"day\\"\\": \\"\\"2024-01-01\\"\\"}\\")","(clicks,2024-01-01,\\"2026-12-25 21:10:39.463171+00\\",\\"2026-12-25 21:10:39.463185+00\\",postgres,1089,late,,\\"{\\"\\"id\\"\\": 498, \\"\\"day\\"\\": \\"\\"2024-01-01\\"\\"}\\")","(clicks,2024-01-01,\\"2026-12-25 21:10:39.463265+00\\",\\"2026-12-25 21:10:39.463279+00\\",postgres,1089,late,,\\"{\\"\\"id\\"\\": 500, \\"\\"day\\"\\": \\"\\"2024-01-01\\"\\"}\\")","(clicks,2024-01-02,\\"2026-12-25 21:10:39.463127+00\\",\\"2026-12-25 21:10:39.463141+00\\",postgres,1088,late,,\\"{\\"\\"id\\"\\": 497, \\"\\"day\\"\\": \\"\\"2024-01-02\\"\\"}\\")","(clicks,2024-01-02,\\"2026-12-25 21:10:39.46322+00\\",\\"2026-12-25 21:10:39.463235+00\\",postgres,1088,late,,\\"{\\"\\"id\\"\\": 499, \\"\\"day\\"\\": \\"\\"2024-01-02\\"\\"}\\")","(orders,2023-07-01,\\"2026-12-25 21:10:39.515783+00\\",\\"2026-12-25 21:10:39.517104+00\\",postgres,1273,late,,\\"{\\"\\"id\\"\\": 1, \\"\\"sk\\"\\": 1, \\"\\"amount\\"\\": 10, \\"\\"ordered_on\\"\\": \\"\\"2023-07-01\\"\\"}\\")","(orders,2024-02-01,\\"2026-12-25 21:10:39.515783+00\\",\\"2026-12-25 21:10:39.517104+00\\",postgres,1058,late,,\\"{\\"\\"id\\"\\": 1, \\"\\"sk\\"\\": 2, \\"\\"amount\\"\\": 20, \\"\\"ordered_on\\"\\": \\"\\"2024-02-01\\"\\"}\\")","(orders,2024-02-01,\\"2026-12-25 21:10:39.515783+00\\",\\"2026-12-25 21:10:39.517104+00\\",postgres,1058,late,,\\"{\\"\\"id\\"\\": 2, \\"\\"sk\\"\\": 3, \\"\\"amount\\"\\": 40, \\"\\"ordered_on\\"\\": \\"\\"2024-02-01\\"\\"}\\")","(sales,2024-01-15,\\"2026-12-25 21:10:39.427931+00\\",\\"2026-12-25 21:10:39.428008+00\\",postgres,1075,deleted,\\"{\\"\\"note\\"\\": null, \\"\\"store\\"\\": 1, \\"\\"amount\\"\\": 5.00, \\"\\"sold_on\\"\\": \\"\\"2024-01-15\\"\\"}\\",)","(sales,2024-02-10,\\"2026-12-25 21:10:39.402294+00\\",\\"2026-12-25 21:10:39.402355+00\\",postgres,1049,late,,\\"{\\"\\"note\\"\\": null, \\"\\"store\\"\\": 1, \\"\\"amount\\"\\": 20.00, \\"\\"sold_on\\"\\": \\"\\"2024-02-10\\"\\"}\\")","(sales,2024-03-12,\\"2026-12-25 21:10:39.39137+00\\",\\"2026-12-25 21:10:39.391535+00\\",postgres,1018,late,,\\"{\\"\\"note\\"\\": {\\"\\"till\\"\\": 4}, \\"\\"store\\"\\": 1, \\"\\"amount\\"\\": 4.00, \\"\\"sold_on\\"\\": \\"\\"2024-03-12\\"\\"}\\")","(sales,2024-03-12,\\"2026-12-25 21:10:39.597823+00\\",\\"2026-12-25 21:10:39.597923+00\\",postgres,1018,late,,\\"{\\"\\"note\\"\\": null, \\"\\"store\\"\\": 2, \\"\\"amount\\"\\": 6.00, \\"\\"sold_on\\"\\": \\"\\"2024-03-12\\"\\"}\\")"}
SELECT source, dimension, natural_key, surrogate_key FROM late_arrival.links	{"(orders,customers,{id},sk)"}
SELECT mart, source FROM late_arrival.mart_sources	{"(aged,sales)","(by_segment,gifts)","(by_tier,orders)","(checked,sales)","(clicks_daily,clicks)","(daily,sales)","(fees,polled)","(monthly,sales)"}
SELECT mart, date_column, grain, every, refreshed_column, horizon, past_horizon, closed_through, publish, expected_scopes, time_zone, strategy, strategy_reason, pending_dates, last_run_at, last_error FROM late_arrival.marts	{"(aged,sold_on,{sold_on},,,5,hold,,always,1,UTC,dates,\\"A change to \\"\\"sales\\"\\" recomputes its dates.\\",1,\\"2026-12-25 21:10:39.586535+00\\",)","(by_segment,given_on,\\"{given_on,segment}\\",,,,hold,,always,1,UTC,dates,\\"A change to \\"\\"gifts\\"\\" recomputes its dates. A change to \\"\\"members\\"\\" recomputes the whole mart, because it has no business date.\\",0,\\"2026-12-25 21:10:39.572699+00\\",)","(by_tier,ordered_on,\\"{ordered_on,tier}\\",,,,hold,,always,1,UTC,dates,\\"A change to \\"\\"orders\\"\\" recomputes its dates. A change to \\"\\"customers\\"\\" recomputes the dates of its facts.\\",1,\\"2026-12-25 21:10:39.525048+00\\",)","(checked,sold_on,{sold_on},,,,hold,,when_complete,1,UTC,dates,\\"A change to \\"\\"sales\\"\\" recomputes its dates.\\",1,\\"2026-12-25 21:10:39.588677+00\\",)","(clicks_daily,day,{day},,,,hold,,always,1,UTC,dates,\\"A change to \\"\\"clicks\\"\\" recomputes its dates.\\",0,\\"2026-12-25 21:10:39.468029+00\\",)","(daily,sold_on,\\"{sold_on,store}\\",,refreshed_at,,hold,2024-02-29,always,1,UTC,dates,\\"A change to \\"\\"sales\\"\\" recomputes its dates.\\",1,\\"2026-12-25 21:10:39.582694+00\\",)","(fees,seen_on,{seen_on},,,,hold,,always,1,UTC,dates,\\"A change to \\"\\"polled\\"\\" recomputes its dates.\\",0,\\"2026-12-25 21:10:39.554358+00\\",)","(monthly,month,{month},,,,hold,,always,1,UTC,dates,\\"A change to \\"\\"daily\\"\\" recomputes its dates.\\",1,\\"2026-12-25 21:10:39.407765+00\\",)"}
SELECT mart, business_date, first_touched_at FROM late_arrival.pending	{"(aged,2024-03-12,\\"2026-12-25 21:10:39.597941+00\\")","(by_tier,2024-02-01,\\"2026-12-25 21:10:39.598391+00\\")","(checked,2024-03-12,\\"2026-12-25 21:10:39.597941+00\\")","(daily,2024-03-12,\\"2026-12-25 21:10:39.597941+00\\")","(monthly,2024-03-01,\\"2026-12-25 21:10:39.597941+00\\")"}
SELECT mart, business_date, measure, increase, decrease, net FROM late_arrival.restatement_impact	{"(daily,2024-03-12,n,1,0,1)","(daily,2024-03-12,revenue,4.00,0,4.00)","(monthly,2024-03-01,revenue,4.00,0,4.00)"}
SELECT mart, business_date, run_id, recorded_at, run_by, reason, rows_changed, impact, causes, is_first_publication FROM late_arrival.restatements	{"(,2024-02-10,14,\\"2026-12-25 21:10:39.416282+00\\",postgres,,1,\\"{\\"\\"n\\"\\": 1}\\",\\"[{\\"\\"kind\\"\\": \\"\\"late\\"\\", \\"\\"rows\\"\\": 1, \\"\\"source\\"\\": \\"\\"sales\\"\\", \\"\\"written_by\\"\\": \\"\\"postgres\\"\\"}]\\",f)","(,2024-03-12,14,\\"2026-12-25 21:10:39.416282+00\\",postgres,,1,\\"{\\"\\"n\\"\\": 1}\\",\\"[{\\"\\"kind\\"\\": \\"\\"late\\"\\", \\"\\"rows\\"\\": 1, \\"\\"source\\"\\": \\"\\"sales\\"\\", \\"\\"written_by\\"\\": \\"\\"postgres\\"\\"}]\\",f)","(clicks_daily,2024-01-01,16,\\"2026-12-25 21:10:39.468029+00\\",postgres,,1,\\"{\\"\\"n\\"\\": 250}\\",\\"[{\\"\\"kind\\"\\": \\"\\"late\\"\\", \\"\\"rows\\"\\": 250, \\"\\"source\\"\\": \\"\\"clicks\\"\\", \\"\\"written_by\\"\\": \\"\\"postgres\\"\\"}]\\",t)","(clicks_daily,2024-01-02,16,\\"2026-12-25 21:10:39.468029+00\\",postgres,,1,\\"{\\"\\"n\\"\\": 250}\\",\\"[{\\"\\"kind\\"\\": \\"\\"late\\"\\", \\"\\"rows\\"\\": 250, \\"\\"source\\"\\": \\"\\"clicks\\"\\", \\"\\"written_by\\"\\": \\"\\"postgres\\"\\"}]\\",t)","(daily,2024-03-12,8,\\"2026-12-25 21:10:39.39745+00\\",postgres,\\"till 4 was offline\\",1,\\"{\\"\\"n\\"\\": 1, \\"\\"revenue\\"\\": 4.00}\\",\\"[{\\"\\"kind\\"\\": \\"\\"late\\"\\", \\"\\"rows\\"\\": 1, \\"\\"source\\"\\": \\"\\"sales\\"\\", \\"\\"written_by\\"\\": \\"\\"postgres\\"\\"}]\\",f)","(monthly,2024-03-01,11,\\"2026-12-25 21:10:39.407765+00\\",postgres,,1,\\"{\\"\\"revenue\\"\\": 4.00}\\",\\"[{\\"\\"kind\\"\\": \\"\\"late\\"\\", \\"\\"rows\\"\\": 1, \\"\\"source\\"\\": \\"\\"daily\\"\\", \\"\\"written_by\\"\\": \\"\\"postgres\\"\\"}]\\",f)"}
SELECT run_id, mart, started_at, finished_at, run_by, reason, method, dates, inserted, updated, deleted, mart_name, mart_schema, action, from_date, to_date FROM late_arrival.runs	{"(1,daily,\\"2026-12-25 21:10:39.349935+00\\",\\"2026-12-25 21:10:39.353955+00\\",postgres,create_mart,rebuild,4,5,0,0,daily,public,fill,,)","(10,daily,\\"2026-12-25 21:10:39.404715+00\\",\\"2026-12-25 21:10:39.406081+00\\",postgres,,delta,1,0,0,0,daily,public,reconcile,,)","(11,monthly,\\"2026-12-25 21:10:39.407765+00\\",\\"2026-12-25 21:10:39.409013+00\\",postgres,,rebuild,1,0,1,0,monthly,public,reconcile,,)","(12,aged,\\"2026-12-25 21:10:39.410348+00\\",\\"2026-12-25 21:10:39.411756+00\\",postgres,,delta,2,0,0,0,aged,public,reconcile,,)","(13,checked,\\"2026-12-25 21:10:39.412962+00\\",\\"2026-12-25 21:10:39.414283+00\\",postgres,,rebuild,2,0,0,0,checked,public,reconcile,,)","(14,,\\"2026-12-25 21:10:39.416282+00\\",\\"2026-12-25 21:10:39.41805+00\\",postgres,,delta,2,0,2,0,dropped,public,reconcile,,)","(15,clicks_daily,\\"2026-12-25 21:10:39.434181+00\\",\\"2026-12-25 21:10:39.435051+00\\",postgres,create_mart,rebuild,0,0,0,0,clicks_daily,public,fill,,)","(16,clicks_daily,\\"2026-12-25 21:10:39.468029+00\\",\\"2026-12-25 21:10:39.478299+00\\",postgres,,delta,2,2,0,0,clicks_daily,public,reconcile,,)","(17,by_tier,\\"2026-12-25 21:10:39.525048+00\\",\\"2026-12-25 21:10:39.527551+00\\",postgres,create_mart,rebuild,2,3,0,0,by_tier,public,fill,,)","(18,fees,\\"2026-12-25 21:10:39.554358+00\\",\\"2026-12-25 21:10:39.555685+00\\",postgres,create_mart,rebuild,2,2,0,0,fees,public,fill,,)","(19,by_segment,\\"2026-12-25 21:10:39.572699+00\\",\\"2026-12-25 21:10:39.575241+00\\",postgres,create_mart,rebuild,1,1,0,0,by_segment,public,fill,,)","(2,monthly,\\"2026-12-25 21:10:39.362145+00\\",\\"2026-12-25 21:10:39.363428+00\\",postgres,create_mart,rebuild,4,4,0,0,monthly,public,fill,,)","(20,daily,\\"2026-12-25 21:10:39.582694+00\\",\\"2026-12-25 21:10:39.583277+00\\",postgres,,none,0,0,0,0,daily,public,reconcile,,)","(21,aged,\\"2026-12-25 21:10:39.586535+00\\",\\"2026-12-25 21:10:39.587058+00\\",postgres,,none,0,0,0,0,aged,public,reconcile,,)","(22,checked,\\"2026-12-25 21:10:39.588677+00\\",\\"2026-12-25 21:10:39.589186+00\\",postgres,,none,0,0,0,0,checked,public,reconcile,,)","(3,aged,\\"2026-12-25 21:10:39.368774+00\\",\\"2026-12-25 21:10:39.370283+00\\",postgres,create_mart,rebuild,4,4,0,0,aged,public,fill,,)","(4,checked,\\"2026-12-25 21:10:39.37565+00\\",\\"2026-12-25 21:10:39.377025+00\\",postgres,create_mart,rebuild,4,1,0,0,checked,public,fill,,)","(5,,\\"2026-12-25 21:10:39.383813+00\\",\\"2026-12-25 21:10:39.385217+00\\",postgres,create_mart,rebuild,4,4,0,0,dropped,public,fill,,)","(6,daily,\\"2026-12-25 21:10:39.39047+00\\",\\"2026-12-25 21:10:39.39054+00\\",postgres,\\"first quarter\\",none,0,0,0,0,daily,public,close,,2024-03-31)","(7,daily,\\"2026-12-25 21:10:39.393252+00\\",\\"2026-12-25 21:10:39.395446+00\\",postgres,\\"before release\\",delta,1,0,0,0,daily,public,reconcile,,)","(8,daily,\\"2026-12-25 21:10:39.39745+00\\",\\"2026-12-25 21:10:39.399745+00\\",postgres,\\"till 4 was offline\\",rebuild,1,0,1,0,daily,public,release,2024-03-01,2024-03-31)","(9,daily,\\"2026-12-25 21:10:39.401622+00\\",\\"2026-12-25 21:10:39.401684+00\\",postgres,recount,none,0,0,0,0,daily,public,reopen,2024-03-01,)"}
SELECT source, business_date, arrived_at, modified_at, late_after, time_zone, class_column, lag_column, capture, overlap, full_scan_every, retired_before FROM late_arrival.sources	{"(clicks,day,,,2,UTC,,,trigger,,,)","(gifts,given_on,,,2,UTC,,,trigger,,,)","(orders,ordered_on,,,2,UTC,,,trigger,,,)","(polled,seen_on,,changed_at,2,UTC,,,watermark,00:05:00,,)","(sales,sold_on,,,2,UTC,,,trigger,,,2024-02-01)"}
SELECT feed, watermark, last_run_at, last_run_by, records_loaded, origin, target, modified_at, key, voided, overlap, time_zone, every, failures, retry_at, last_error FROM late_arrival.watermarks	{"(visit_feed,\\"2024-03-02 10:00:00+00\\",\\"2026-12-25 21:10:39.540954+00\\",postgres,2,origin,visits,changed_at,{id},,00:05:00,UTC,,0,,)"}
SELECT mart, query FROM late_arrival.marts WHERE mart <> 'by_segment'::regclass	{"(aged,\\"SELECT sold_on,\n    max(amount) AS largest\n   FROM public.sales\n  GROUP BY sold_on\\")","(by_tier,\\"SELECT orders.ordered_on,\n    customers.tier,\n    sum(orders.amount) AS revenue\n   FROM (public.orders\n     JOIN public.customers USING (sk))\n  GROUP BY orders.ordered_on, customers.tier\\")","(checked,\\"SELECT sold_on,\n    sum(amount) AS revenue\n   FROM public.sales\n  GROUP BY sold_on\\")","(clicks_daily,\\"SELECT day,\n    count(*) AS n\n   FROM public.clicks\n  GROUP BY day\\")","(daily,\\"SELECT sold_on,\n    store,\n    sum(amount) AS revenue,\n    count(*) AS n\n   FROM public.sales\n  GROUP BY sold_on, store\\")","(fees,\\"SELECT seen_on,\n    sum(fee) AS fees\n   FROM public.polled\n  GROUP BY seen_on\\")","(monthly,\\"SELECT (date_trunc('month'::text, (sold_on)::timestamp without time zone))::date AS month,\n    sum(revenue) AS revenue\n   FROM public.daily\n  GROUP BY ((date_trunc('month'::text, (sold_on)::timestamp without time zone))::date)\\")"}
SELECT * FROM late_arrival.as_of_run(NULL::daily, '1')	{"(,1,7.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-01-15,1,5.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-02-10,1,80.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,1,100.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,2,50.00,1,\\"2026-12-25 21:10:39.349935+00\\")"}
SELECT * FROM late_arrival.as_of(NULL::daily, '2026-12-25 21:10:39.349935+00')	{"(,1,7.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-01-15,1,5.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-02-10,1,80.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,1,100.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,2,50.00,1,\\"2026-12-25 21:10:39.349935+00\\")"}
SELECT * FROM late_arrival.as_of_run(NULL::daily, '6')	{"(,1,7.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-01-15,1,5.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-02-10,1,80.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,1,100.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,2,50.00,1,\\"2026-12-25 21:10:39.349935+00\\")"}
SELECT * FROM late_arrival.as_of(NULL::daily, '2026-12-25 21:10:39.39047+00')	{"(,1,7.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-01-15,1,5.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-02-10,1,80.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,1,100.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,2,50.00,1,\\"2026-12-25 21:10:39.349935+00\\")"}
SELECT * FROM late_arrival.as_of_run(NULL::daily, '7')	{"(,1,7.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-01-15,1,5.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-02-10,1,80.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,1,100.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,2,50.00,1,\\"2026-12-25 21:10:39.349935+00\\")"}
SELECT * FROM late_arrival.as_of(NULL::daily, '2026-12-25 21:10:39.393252+00')	{"(,1,7.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-01-15,1,5.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-02-10,1,80.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,1,100.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,2,50.00,1,\\"2026-12-25 21:10:39.349935+00\\")"}
SELECT * FROM late_arrival.as_of_run(NULL::daily, '8')	{"(,1,7.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-01-15,1,5.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-02-10,1,80.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,1,104.00,2,\\"2026-12-25 21:10:39.39745+00\\")","(2024-03-12,2,50.00,1,\\"2026-12-25 21:10:39.349935+00\\")"}
SELECT * FROM late_arrival.as_of(NULL::daily, '2026-12-25 21:10:39.39745+00')	{"(,1,7.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-01-15,1,5.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-02-10,1,80.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,1,104.00,2,\\"2026-12-25 21:10:39.39745+00\\")","(2024-03-12,2,50.00,1,\\"2026-12-25 21:10:39.349935+00\\")"}
SELECT * FROM late_arrival.as_of_run(NULL::daily, '9')	{"(,1,7.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-01-15,1,5.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-02-10,1,80.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,1,104.00,2,\\"2026-12-25 21:10:39.39745+00\\")","(2024-03-12,2,50.00,1,\\"2026-12-25 21:10:39.349935+00\\")"}
SELECT * FROM late_arrival.as_of(NULL::daily, '2026-12-25 21:10:39.401622+00')	{"(,1,7.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-01-15,1,5.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-02-10,1,80.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,1,104.00,2,\\"2026-12-25 21:10:39.39745+00\\")","(2024-03-12,2,50.00,1,\\"2026-12-25 21:10:39.349935+00\\")"}
SELECT * FROM late_arrival.as_of_run(NULL::daily, '10')	{"(,1,7.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-01-15,1,5.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-02-10,1,80.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,1,104.00,2,\\"2026-12-25 21:10:39.39745+00\\")","(2024-03-12,2,50.00,1,\\"2026-12-25 21:10:39.349935+00\\")"}
SELECT * FROM late_arrival.as_of(NULL::daily, '2026-12-25 21:10:39.404715+00')	{"(,1,7.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-01-15,1,5.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-02-10,1,80.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,1,104.00,2,\\"2026-12-25 21:10:39.39745+00\\")","(2024-03-12,2,50.00,1,\\"2026-12-25 21:10:39.349935+00\\")"}
SELECT * FROM late_arrival.as_of_run(NULL::daily, '20')	{"(,1,7.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-01-15,1,5.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-02-10,1,80.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,1,104.00,2,\\"2026-12-25 21:10:39.39745+00\\")","(2024-03-12,2,50.00,1,\\"2026-12-25 21:10:39.349935+00\\")"}
SELECT * FROM late_arrival.as_of(NULL::daily, '2026-12-25 21:10:39.582694+00')	{"(,1,7.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-01-15,1,5.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-02-10,1,80.00,1,\\"2026-12-25 21:10:39.349935+00\\")","(2024-03-12,1,104.00,2,\\"2026-12-25 21:10:39.39745+00\\")","(2024-03-12,2,50.00,1,\\"2026-12-25 21:10:39.349935+00\\")"}
SELECT * FROM late_arrival.as_of_run(NULL::monthly, '2')	{"(,7.00)","(2024-01-01,5.00)","(2024-02-01,80.00)","(2024-03-01,150.00)"}
SELECT * FROM late_arrival.as_of(NULL::monthly, '2026-12-25 21:10:39.362145+00')	{"(,7.00)","(2024-01-01,5.00)","(2024-02-01,80.00)","(2024-03-01,150.00)"}
SELECT * FROM late_arrival.as_of_run(NULL::monthly, '11')	{"(,7.00)","(2024-01-01,5.00)","(2024-02-01,80.00)","(2024-03-01,154.00)"}
SELECT * FROM late_arrival.as_of(NULL::monthly, '2026-12-25 21:10:39.407765+00')	{"(,7.00)","(2024-01-01,5.00)","(2024-02-01,80.00)","(2024-03-01,154.00)"}
SELECT * FROM late_arrival.as_of_run(NULL::aged, '3')	{"(,7.00)","(2024-01-15,5.00)","(2024-02-10,80.00)","(2024-03-12,100.00)"}
SELECT * FROM late_arrival.as_of(NULL::aged, '2026-12-25 21:10:39.368774+00')	{"(,7.00)","(2024-01-15,5.00)","(2024-02-10,80.00)","(2024-03-12,100.00)"}
SELECT * FROM late_arrival.as_of_run(NULL::aged, '12')	{"(,7.00)","(2024-01-15,5.00)","(2024-02-10,80.00)","(2024-03-12,100.00)"}
SELECT * FROM late_arrival.as_of(NULL::aged, '2026-12-25 21:10:39.410348+00')	{"(,7.00)","(2024-01-15,5.00)","(2024-02-10,80.00)","(2024-03-12,100.00)"}
SELECT * FROM late_arrival.as_of_run(NULL::aged, '21')	{"(,7.00)","(2024-01-15,5.00)","(2024-02-10,80.00)","(2024-03-12,100.00)"}
SELECT * FROM late_arrival.as_of(NULL::aged, '2026-12-25 21:10:39.586535+00')	{"(,7.00)","(2024-01-15,5.00)","(2024-02-10,80.00)","(2024-03-12,100.00)"}
SELECT * FROM late_arrival.as_of_run(NULL::checked, '4')	{"(,7.00)"}
SELECT * FROM late_arrival.as_of(NULL::checked, '2026-12-25 21:10:39.37565+00')	{"(,7.00)"}
SELECT * FROM late_arrival.as_of_run(NULL::checked, '13')	{"(,7.00)"}
SELECT * FROM late_arrival.as_of(NULL::checked, '2026-12-25 21:10:39.412962+00')	{"(,7.00)"}
SELECT * FROM late_arrival.as_of_run(NULL::checked, '22')	{"(,7.00)"}
SELECT * FROM late_arrival.as_of(NULL::checked, '2026-12-25 21:10:39.588677+00')	{"(,7.00)"}
SELECT * FROM late_arrival.as_of_run(NULL::by_tier, '17')	{"(2023-07-01,bronze,10)","(2024-02-01,Unknown,40)","(2024-02-01,gold,20)"}
SELECT * FROM late_arrival.as_of(NULL::by_tier, '2026-12-25 21:10:39.525048+00')	{"(2023-07-01,bronze,10)","(2024-02-01,Unknown,40)","(2024-02-01,gold,20)"}
SELECT * FROM late_arrival.as_of_run(NULL::fees, '18')	{"(2024-03-01,30)","(2024-03-02,60)"}
SELECT * FROM late_arrival.as_of(NULL::fees, '2026-12-25 21:10:39.554358+00')	{"(2024-03-01,30)","(2024-03-02,60)"}
SELECT * FROM late_arrival.as_of_run(NULL::by_segment, '19')	{"(2024-03-12,retail,150)"}
SELECT * FROM late_arrival.as_of(NULL::by_segment, '2026-12-25 21:10:39.572699+00')	{"(2024-03-12,retail,150)"}
\.
COPY public.visits (id, seen_on, fee) FROM stdin;
1	2024-03-01	30
2	2024-03-02	60
\.
SELECT pg_catalog.setval('late_arrival_internal.alert_id_seq', 3, true);
SELECT pg_catalog.setval('late_arrival_internal.audit_id_seq', 6, true);
SELECT pg_catalog.setval('late_arrival_internal.mark_id_seq', 1032, true);
SELECT pg_catalog.setval('late_arrival_internal.run_id_seq', 22, true);
SELECT pg_catalog.setval('late_arrival_internal.table_id_seq', 21, true);
SELECT pg_catalog.setval('public.customers_sk_seq', 3, true);
ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (sk);
ALTER TABLE ONLY public.prices
    ADD CONSTRAINT prices_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.visits
    ADD CONSTRAINT visits_pkey PRIMARY KEY (id);
CREATE INDEX aged_sold_on_idx ON public.aged USING btree (sold_on);
CREATE INDEX by_segment_given_on_idx ON public.by_segment USING btree (given_on);
CREATE INDEX by_tier_ordered_on_idx ON public.by_tier USING btree (ordered_on);
CREATE INDEX checked_sold_on_idx ON public.checked USING btree (sold_on);
CREATE INDEX clicks_daily_day_idx ON public.clicks_daily USING btree (day);
CREATE INDEX customers_id_idx ON public.customers USING btree (id);
CREATE INDEX daily_sold_on_store_idx ON public.daily USING btree (sold_on, store);
CREATE INDEX fees_seen_on_idx ON public.fees USING btree (seen_on);
CREATE INDEX monthly_month_idx ON public.monthly USING btree (month);
CREATE TRIGGER late_arrival_delete AFTER DELETE ON public.clicks FOR EACH ROW WHEN (late_arrival_internal.count_delete(old.tableoid, old.day)) EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE public.clicks ENABLE ALWAYS TRIGGER late_arrival_delete;
CREATE TRIGGER late_arrival_delete AFTER DELETE ON public.customers REFERENCING OLD TABLE AS removed FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.follow_members();
ALTER TABLE public.customers ENABLE ALWAYS TRIGGER late_arrival_delete;
CREATE TRIGGER late_arrival_delete AFTER DELETE ON public.gifts FOR EACH ROW WHEN (late_arrival_internal.count_delete(old.tableoid, old.given_on)) EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE public.gifts ENABLE ALWAYS TRIGGER late_arrival_delete;
CREATE TRIGGER late_arrival_delete AFTER DELETE ON public.members FOR EACH ROW WHEN (late_arrival_internal.count_delete(old.tableoid)) EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE public.members ENABLE ALWAYS TRIGGER late_arrival_delete;
CREATE TRIGGER late_arrival_delete AFTER DELETE ON public.orders FOR EACH ROW WHEN (late_arrival_internal.count_delete(old.tableoid, old.ordered_on)) EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE public.orders ENABLE ALWAYS TRIGGER late_arrival_delete;
CREATE TRIGGER late_arrival_delete AFTER DELETE ON public.sales FOR EACH ROW WHEN (late_arrival_internal.count_delete(old.tableoid, old.sold_on)) EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE public.sales ENABLE ALWAYS TRIGGER late_arrival_delete;
CREATE TRIGGER late_arrival_guard BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.aged FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.guard_mart();
ALTER TABLE public.aged ENABLE ALWAYS TRIGGER late_arrival_guard;
CREATE TRIGGER late_arrival_guard BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.by_segment FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.guard_mart();
ALTER TABLE public.by_segment ENABLE ALWAYS TRIGGER late_arrival_guard;
CREATE TRIGGER late_arrival_guard BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.by_tier FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.guard_mart();
ALTER TABLE public.by_tier ENABLE ALWAYS TRIGGER late_arrival_guard;
CREATE TRIGGER late_arrival_guard BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.checked FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.guard_mart();
ALTER TABLE public.checked ENABLE ALWAYS TRIGGER late_arrival_guard;
CREATE TRIGGER late_arrival_guard BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.clicks_daily FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.guard_mart();
ALTER TABLE public.clicks_daily ENABLE ALWAYS TRIGGER late_arrival_guard;
CREATE TRIGGER late_arrival_guard BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.daily FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.guard_mart();
ALTER TABLE public.daily ENABLE ALWAYS TRIGGER late_arrival_guard;
CREATE TRIGGER late_arrival_guard BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.fees FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.guard_mart();
ALTER TABLE public.fees ENABLE ALWAYS TRIGGER late_arrival_guard;
CREATE TRIGGER late_arrival_guard BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.monthly FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.guard_mart();
ALTER TABLE public.monthly ENABLE ALWAYS TRIGGER late_arrival_guard;
CREATE TRIGGER late_arrival_insert AFTER INSERT ON public.clicks FOR EACH ROW WHEN (late_arrival_internal.count_insert(new.tableoid, new.day)) EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE public.clicks ENABLE ALWAYS TRIGGER late_arrival_insert;
CREATE TRIGGER late_arrival_insert AFTER INSERT ON public.customers REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.follow_members();
ALTER TABLE public.customers ENABLE ALWAYS TRIGGER late_arrival_insert;
CREATE TRIGGER late_arrival_insert AFTER INSERT ON public.gifts FOR EACH ROW WHEN (late_arrival_internal.count_insert(new.tableoid, new.given_on)) EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE public.gifts ENABLE ALWAYS TRIGGER late_arrival_insert;
CREATE TRIGGER late_arrival_insert AFTER INSERT ON public.members FOR EACH ROW WHEN (late_arrival_internal.count_insert(new.tableoid)) EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE public.members ENABLE ALWAYS TRIGGER late_arrival_insert;
CREATE TRIGGER late_arrival_insert AFTER INSERT ON public.orders FOR EACH ROW WHEN (late_arrival_internal.count_insert(new.tableoid, new.ordered_on)) EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE public.orders ENABLE ALWAYS TRIGGER late_arrival_insert;
CREATE TRIGGER late_arrival_insert AFTER INSERT ON public.sales FOR EACH ROW WHEN (late_arrival_internal.count_insert(new.tableoid, new.sold_on)) EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE public.sales ENABLE ALWAYS TRIGGER late_arrival_insert;
CREATE TRIGGER late_arrival_lock BEFORE DELETE OR UPDATE ON public.orders FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.lock_members();
ALTER TABLE public.orders ENABLE ALWAYS TRIGGER late_arrival_lock;
CREATE TRIGGER late_arrival_replicate AFTER INSERT OR DELETE OR UPDATE ON public.customers FOR EACH ROW WHEN (late_arrival_internal.is_replicating()) EXECUTE FUNCTION late_arrival_internal.follow_members();
ALTER TABLE public.customers ENABLE ALWAYS TRIGGER late_arrival_replicate;
CREATE TRIGGER late_arrival_truncate AFTER TRUNCATE ON public.clicks FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.capture_truncate();
ALTER TABLE public.clicks ENABLE ALWAYS TRIGGER late_arrival_truncate;
CREATE TRIGGER late_arrival_truncate AFTER TRUNCATE ON public.customers FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.follow_members();
ALTER TABLE public.customers ENABLE ALWAYS TRIGGER late_arrival_truncate;
CREATE TRIGGER late_arrival_truncate AFTER TRUNCATE ON public.gifts FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.capture_truncate();
ALTER TABLE public.gifts ENABLE ALWAYS TRIGGER late_arrival_truncate;
CREATE TRIGGER late_arrival_truncate AFTER TRUNCATE ON public.members FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.capture_truncate();
ALTER TABLE public.members ENABLE ALWAYS TRIGGER late_arrival_truncate;
CREATE TRIGGER late_arrival_truncate AFTER TRUNCATE ON public.orders FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.capture_truncate();
ALTER TABLE public.orders ENABLE ALWAYS TRIGGER late_arrival_truncate;
CREATE TRIGGER late_arrival_truncate AFTER TRUNCATE ON public.sales FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.capture_truncate();
ALTER TABLE public.sales ENABLE ALWAYS TRIGGER late_arrival_truncate;
CREATE TRIGGER late_arrival_truncate AFTER TRUNCATE ON public.sales_early FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.capture_truncate();
ALTER TABLE public.sales_early ENABLE ALWAYS TRIGGER late_arrival_truncate;
CREATE TRIGGER late_arrival_truncate AFTER TRUNCATE ON public.sales_other FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.capture_truncate();
ALTER TABLE public.sales_other ENABLE ALWAYS TRIGGER late_arrival_truncate;
CREATE TRIGGER late_arrival_update AFTER UPDATE ON public.clicks FOR EACH ROW WHEN (late_arrival_internal.count_update(new.tableoid, old.day, new.day)) EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE public.clicks ENABLE ALWAYS TRIGGER late_arrival_update;
CREATE TRIGGER late_arrival_update AFTER UPDATE ON public.customers REFERENCING OLD TABLE AS removed NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION late_arrival_internal.follow_members();
ALTER TABLE public.customers ENABLE ALWAYS TRIGGER late_arrival_update;
CREATE TRIGGER late_arrival_update AFTER UPDATE ON public.gifts FOR EACH ROW WHEN (late_arrival_internal.count_update(new.tableoid, old.given_on, new.given_on)) EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE public.gifts ENABLE ALWAYS TRIGGER late_arrival_update;
CREATE TRIGGER late_arrival_update AFTER UPDATE ON public.members FOR EACH ROW WHEN (late_arrival_internal.count_update(new.tableoid)) EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE public.members ENABLE ALWAYS TRIGGER late_arrival_update;
CREATE TRIGGER late_arrival_update AFTER UPDATE ON public.orders FOR EACH ROW WHEN (late_arrival_internal.count_update(new.tableoid, old.ordered_on, new.ordered_on)) EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE public.orders ENABLE ALWAYS TRIGGER late_arrival_update;
CREATE TRIGGER late_arrival_update AFTER UPDATE ON public.sales FOR EACH ROW WHEN (late_arrival_internal.count_update(new.tableoid, old.sold_on, new.sold_on)) EXECUTE FUNCTION late_arrival_internal.capture_row();
ALTER TABLE public.sales ENABLE ALWAYS TRIGGER late_arrival_update;
CREATE TRIGGER zz_late_arrival_link BEFORE INSERT OR UPDATE ON public.orders FOR EACH ROW EXECUTE FUNCTION late_arrival_internal.resolve_fact();
ALTER TABLE public.orders ENABLE ALWAYS TRIGGER zz_late_arrival_link;
CREATE TRIGGER zz_late_arrival_member BEFORE INSERT OR DELETE OR UPDATE ON public.customers FOR EACH ROW EXECUTE FUNCTION late_arrival_internal.admit_member();
ALTER TABLE public.customers ENABLE ALWAYS TRIGGER zz_late_arrival_member;
GRANT SELECT ON TABLE public.sales TO analyst;
