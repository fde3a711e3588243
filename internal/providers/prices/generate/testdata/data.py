"""A sample in the form of genai-prices' data.py. Its models and prices are made up."""

import datetime
from decimal import Decimal

providers: list[Provider] = [
    Provider(
        id='anthropic',
        description="It's a maker, with (brackets] and a \" in its text",
        models=[
            ModelInfo(
                id='claude-verse-1-0',
                match=ClauseOr(or_=[ClauseEquals(equals='claude-verse-1'), ClauseRegex(regex='^claude-verse-\\d\'$')]),
                context_window=200000,
                deprecated=True,
                prices=ModelPrice(
                    input_mtok=TieredPrices(base=Decimal('1'), tiers=[Tier(start=1000, price=Decimal('2'))]),
                    cache_write_mtok=Decimal('1.25'),
                    output_mtok=TieredPrices(base=Decimal('5'), tiers=[Tier(start=2000, price=Decimal('7.5'))]),
                ),
                price_variants=[PriceVariant(when={'processing': 'batch'}, prices=ModelPrice(input_mtok=Decimal('0.5')))],
            )
        ],
    ),
    Provider(
        id='aws',
        models=[
            ModelInfo(id='global.anthropic.claude-verse-1-v1:0', prices=ModelPrice(input_mtok=Decimal('1'), output_mtok=Decimal('5'))),
            ModelInfo(id='regional.anthropic.claude-verse-1-v1:0', prices=ModelPrice(input_mtok=Decimal('1.1'), output_mtok=Decimal('5.5'))),
        ],
    ),
    Provider(
        id='deepseek',
        models=[
            ModelInfo(
                id='deepseek-one',
                prices=[
                    ConditionalPrice(constraint=None, prices=ModelPrice(input_mtok=Decimal('1'), output_mtok=Decimal('2'))),
                    ConditionalPrice(
                        constraint=TimeOfDateConstraint(
                            start_time=datetime.time(0, 30, tzinfo=datetime.UTC),
                            end_time=datetime.time(4, 0, tzinfo=datetime.UTC),
                        ),
                        prices=ModelPrice(input_mtok=Decimal('2'), output_mtok=Decimal('4')),
                    ),
                ],
            )
        ],
    ),
    Provider(
        id='google',
        models=[
            ModelInfo(id='claude-verse-1', prices=ModelPrice(input_mtok=Decimal('9'), output_mtok=Decimal('9'))),
            ModelInfo(id='gemini-1-tts', prices=ModelPrice(input_mtok=Decimal('9'), output_mtok=Decimal('9'))),
            ModelInfo(id='gemini-embedding', prices=ModelPrice(input_mtok=Decimal('9'))),
            ModelInfo(
                id='gemini-1',
                context_window=1000000,
                prices=[
                    ConditionalPrice(prices=ModelPrice(input_mtok=Decimal('1'), output_mtok=Decimal('2'))),
                    ConditionalPrice(
                        constraint=StartDateConstraint(start_date=datetime.date(2027, 1, 1)),
                        prices=ModelPrice(input_mtok=Decimal('2'), cache_read_mtok=Decimal('0.0028'), output_mtok=Decimal('4')),
                    ),
                ],
            ),
        ],
    ),
    Provider(id='moonshotai', models=[ModelInfo(id='kimi-k1', prices=ModelPrice(input_mtok=Decimal('0'), output_mtok=Decimal('0')))]),
    Provider(
        id='openai',
        models=[
            ModelInfo(
                id='gpt-1-sol',
                match=ClauseOr(
                    or_=[ClauseEquals(equals='gpt-1-sol'), ClauseEquals(equals='gpt-1-sol-2026-01-01'), ClauseEquals(equals='gpt-1')]
                ),
                context_window=400000,
                prices=ModelPrice(input_mtok=Decimal('1'), output_mtok=Decimal('2')),
            )
        ],
    ),
    Provider(id='other', models=[ModelInfo(id='odd', context_window='many')]),
    Provider(id='x-ai', models=[ModelInfo(id='grok-1', prices=ModelPrice(input_mtok=Decimal('1'), output_mtok=Decimal('2')))]),
    Provider(id='zai', models=[ModelInfo(id='GLM-1', prices=ModelPrice(input_mtok=Decimal('1'), output_mtok=Decimal('2')))]),
]
